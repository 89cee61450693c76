package cli

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

const tlsVariable = "ESCROWMQ_TLS"

// tlsFlags adds the flags for TLS, and returns the function that gives its settings, or nil. The server is always verified.
func tlsFlags(cmd *cobra.Command) func() (*tls.Config, error) {
	on := cmd.Flags().Bool("tls", false, "use TLS, as any other --tls flag implies (default $"+tlsVariable+")")
	text := func(name, usage string) func() string {
		variable := "ESCROWMQ_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		value := cmd.Flags().String(name, "", usage+" (default $"+variable+")")
		return func() string { return cmp.Or(*value, os.Getenv(variable)) }
	}
	ca := text("tls-ca", "a PEM `file` of the authorities to trust, in place of the system's")
	certificate := text("tls-cert", "a PEM `file` with a client certificate")
	key := text("tls-key", "a PEM `file` with its key")
	serverName := text("tls-server-name", "the `name` that servers' certificates must have, in place of their addresses")
	return func() (*tls.Config, error) {
		byVariable, err := strconv.ParseBool(cmp.Or(os.Getenv(tlsVariable), "false"))
		switch {
		case cmd.Flags().Changed("tls") && !*on:
			return nil, nil
		case err != nil:
			return nil, errors.New("$" + tlsVariable + " must be true or false")
		case !*on && !byVariable && ca()+certificate()+key()+serverName() == "":
			return nil, nil
		default:
			return loadTLS(ca(), certificate(), key(), serverName())
		}
	}
}

func loadTLS(caFile, certificateFile, keyFile, serverName string) (*tls.Config, error) {
	config := &tls.Config{ServerName: serverName, MinVersion: tls.VersionTLS12}
	if caFile != "" {
		authorities, err := os.ReadFile(caFile)
		if err != nil {
			return nil, fmt.Errorf("--tls-ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("--tls-ca: %s has no certificate in PEM", caFile)
		}
	}
	if (certificateFile == "") != (keyFile == "") {
		return nil, errors.New("--tls-cert and --tls-key go together, and only one is given")
	}
	if certificateFile != "" {
		certificate, err := tls.LoadX509KeyPair(certificateFile, keyFile)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}
