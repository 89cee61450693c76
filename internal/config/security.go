package config

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/escrowmq/escrowmq/internal/auth"
)

// accountsFileName is RocketMQ's.
const accountsFileName = "plain_acl.yml"

// Security is a server's accounts, cluster secret and TLS.
type Security struct {
	auth.Settings

	// These are as they were written. complete makes Settings of them.
	accounts, tlsMode, clientAuth, rocketMQHome string
	wantsTLS                                    bool
}

// DefaultAccountsFile returns where "escrowmq user" writes, and where servers look, unless they are told otherwise.
func DefaultAccountsFile() string {
	home, _ := os.UserHomeDir() // Without one, it is in the working folder.
	return filepath.Join(home, ".escrowmq", accountsFileName)
}

func (s *Security) settings() table {
	accounts := oneOf(&s.accounts, "true", "false")
	// Any of RocketMQ's switches turns accounts on, and only aclEnable turns them off.
	turnsOn := setting{parse: func(value string) error {
		var on bool
		err := boolean(&on).parse(value)
		if on {
			s.accounts = "true"
		}
		return err
	}}
	return table{
		"aclEnable": accounts, "authenticationEnabled": turnsOn, "authorizationEnabled": turnsOn,
		"aclFile":       text(&s.AccountsFile, checkFolder),
		"rocketmqHome":  alias(text(&s.rocketMQHome, func(string) error { return nil })),
		"clusterSecret": alias(text(&s.ClusterSecret, auth.CheckClusterSecret)), // It is never shown.

		"tls.enable": alias(boolean(&s.wantsTLS)), "useTLS": alias(boolean(&s.wantsTLS)),
		"tls.server.mode":             oneOf(&s.tlsMode, "disabled", "permissive", "enforcing"),
		"tls.server.certPath":         text(&s.CertificateFile, checkFolder),
		"tls.server.keyPath":          text(&s.KeyFile, checkFolder),
		"tls.server.need.client.auth": oneOf(&s.clientAuth, "none", "optional", "require"),
		"tls.server.trustCertPath":    text(&s.ClientCAFile, checkFolder),
	}
}

// complete returns whether there are both accounts and a secret.
func (s *Security) complete(v *verdict) (isProtected bool) {
	v.refuse(s.completeTLS())
	s.findAccounts()
	if s.AccountsFile == "" {
		return false
	}
	data, err := os.ReadFile(s.AccountsFile)
	if err != nil {
		v.refuse(fmt.Errorf("accounts are on, but %w: name the file with aclFile, or make one with 'escrowmq user add'", err))
		return true
	}
	f, err := auth.ParseFile(data)
	if err != nil {
		v.refuse(fmt.Errorf("%s: %w", s.AccountsFile, err))
	}
	return err != nil || s.ClusterSecret+f.ClusterSecret != ""
}

// findAccounts takes the file that is named, or else RocketMQ's if accounts are asked for, or else the default one.
func (s *Security) findAccounts() {
	home := cmp.Or(s.rocketMQHome, os.Getenv("ROCKETMQ_HOME"))
	switch {
	case s.accounts == "false":
		s.AccountsFile = ""
	case s.AccountsFile != "":
	case s.accounts == "true" && home != "":
		s.AccountsFile = filepath.Join(home, "conf", accountsFileName)
	default:
		if _, err := os.Stat(DefaultAccountsFile()); s.accounts == "true" || !errors.Is(err, os.ErrNotExist) {
			s.AccountsFile = DefaultAccountsFile()
		}
	}
}

func (s *Security) completeTLS() error {
	s.AllowPlain = s.tlsMode == "permissive"
	s.ClientAuth = map[string]tls.ClientAuthType{"optional": tls.VerifyClientCertIfGiven, "require": tls.RequireAndVerifyClientCert}[s.clientAuth]
	switch isAskedFor := s.wantsTLS || s.tlsMode+s.CertificateFile+s.KeyFile != "" || s.ClientAuth != tls.NoClientCert; {
	case s.tlsMode == "disabled":
		s.CertificateFile = ""
	case isAskedFor && (s.CertificateFile == "" || s.KeyFile == ""):
		return errors.New("TLS needs a certificate and its key, in PEM: set tls.server.certPath and tls.server.keyPath")
	case s.ClientAuth != tls.NoClientCert && s.ClientCAFile == "":
		return errors.New("tls.server.need.client.auth needs the certificates to trust: set tls.server.trustCertPath")
	}
	return nil
}

// securityRefusals are RocketMQ's ways to make accounts that are not in the file.
var securityRefusals = table{
	"initAuthenticationUser": only("accounts are kept in a file: remove the key, and use 'escrowmq user add'"),
	"tls.test.mode.enable":   only("no certificate is made up: remove the key, and set tls.server.certPath and tls.server.keyPath", "false"),
	"tls.config.file":        only("copy that file's tls.server settings into this one"),
	"tls.server.keyPassword": only("the key must not be encrypted: 'openssl pkey' takes its password off"),
}

// errUnknownSecurity refuses any other key that isAboutSecurity. Its value may be a secret, and is never shown.
var errUnknownSecurity = errors.New("there is no such key, and the server will not start as if it were honoured: " +
	"docs/security.md has those for accounts and TLS")

var (
	securityWord = regexp.MustCompile(`Acl|ACL|Auth|Tls|TLS|Ssl|SSL|` +
		`(?i:(^|[._-]|enable|use)(acl|auth|tls|ssl)|access.?key|secret|password|credential|white.?(list|remote))`)
	secretWord = regexp.MustCompile(`(?i)secret|password|credential|user$`)
)

func isAboutSecurity(key string) bool { return securityWord.MatchString(key) }

// addTLSOptions takes the -Dtls options of a JVM, which is how RocketMQ's containers are told to use TLS.
func (s Settings) addTLSOptions(options string) {
	for option := range strings.FieldsSeq(options) {
		if rest, ok := strings.CutPrefix(option, "-Dtls."); ok {
			key, value, _ := strings.Cut(rest, "=")
			s["tls."+key] = value
		}
	}
}
