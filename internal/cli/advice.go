package cli

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// withAdvice adds what to do next to the error of a command that has used some settings for TLS, or none.
func withAdvice(err error, encryption *tls.Config) error {
	if next := cmp.Or(accessAdvice(err), tlsAdvice(err, encryption), advice(err)); next != "" {
		return fmt.Errorf("%w\n%s", err, next)
	}
	return err
}

func accessAdvice(err error) string {
	return map[auth.Cause]string{
		auth.NoTLS: "Add --tls, or --tls-ca FILE if the server's certificate is from an authority of your own.",
		auth.NoCredentials: "Set $" + accessKeyVariable + " and $" + secretKeyVariable +
			". On the host that has the accounts file, --access-key NAME is enough.",
		auth.WrongCredentials: "Check --access-key and $" + secretKeyVariable + ", and that every server has the same accounts file.",
		auth.NoRight:          "If the account lacks a right, name another with --access-key, or see 'escrowmq user grant --help'.",
	}[auth.CauseOf(err)]
}

func tlsAdvice(err error, encryption *tls.Config) string {
	_, isMisnamed := errors.AsType[x509.HostnameError](err)
	_, isInvalid := errors.AsType[x509.CertificateInvalidError](err)
	_, isUnverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, isNotTLS := errors.AsType[tls.RecordHeaderError](err)
	failure, isOfSocket := errors.AsType[*net.OpError](err)
	isHungUp := errors.Is(err, remoting.ErrClosed) || errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
	switch {
	case isMisnamed:
		return "Give the server a certificate for that address, or give the name that it has with --tls-server-name."
	case isInvalid:
		return "Renew the server's certificate, or check this host's clock."
	case isUnverified:
		return "Give the certificate of the authority that signed the server's with --tls-ca FILE."
	case encryption != nil && (isNotTLS || isHungUp || isOfSocket && failure.Op == "remote error"):
		return "The server broke off TLS, and its log may say why. If it has no certificate, use --tls=false.\n" +
			"If it wants one from its clients, give --tls-cert and --tls-key."
	default:
		return ""
	}
}

// advice says what to do about an error, unless that says so itself.
func advice(err error) string {
	_, refused := errors.AsType[*admin.Refusal](err)
	_, ofBroker := errors.AsType[*admin.BrokerError](err)
	switch {
	case errors.Is(err, admin.ErrNoNameServer):
		return "Check that one is running, and name it with -n."
	case errors.Is(err, admin.ErrNoCluster):
		return "Check that a broker is running, and give its brokerClusterName with --cluster."
	case errors.Is(err, admin.ErrNoTopic):
		return "Check the name and that its brokers are running, or create it with 'escrowmq topic create'."
	case errors.Is(err, admin.ErrNoGroup):
		return "Check the name. A group is known once one of its consumers has connected."
	case errors.Is(err, admin.ErrTopicDiffers):
		return "Give that number with --queues, or choose another name."
	case errors.Is(err, admin.ErrUndecided):
		return "Commit them or roll them back first: 'escrowmq txn list' shows them."
	case errors.Is(err, admin.ErrInUse):
		return "Stop its consumers first: 'escrowmq group members' shows them."
	case errors.Is(err, admin.ErrNoBroker):
		return "Check the name: 'escrowmq cluster status' lists the broker groups."
	case errors.Is(err, admin.ErrHasMaster):
		return "Nothing needs forcing. To change the master, use 'escrowmq cluster switchover'."
	case errors.Is(err, admin.ErrLastGroup):
		return "Start a broker with another brokerName first."
	case errors.Is(err, admin.ErrNoMaster):
		return "See 'escrowmq cluster status'. Start that group's brokers or promote one, then run the command again.\n" +
			"If the group is gone for good, restarting the NameServers one by one makes them forget it."
	case ofBroker && !refused:
		return "Check that broker, then run the command again; repeating it is safe."
	default:
		return ""
	}
}
