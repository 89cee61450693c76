package config

import (
	"errors"
	"regexp"
	"strings"
)

const (
	noAccounts = "this escrowmq has no accounts, and will not start as if it checked them: remove the key if the network is trusted"
	noTLS      = "this escrowmq has no TLS, and will not start as if it had: remove the key if the network is trusted"
)

// securityRefusals are the switches of the protections that RocketMQ has and EscrowMQ lacks.
// The keys that hold their details do nothing while these are off, and so are in tuning.txt.
var securityRefusals = table{
	"aclEnable":                only(noAccounts, "false"),
	"authenticationEnabled":    only(noAccounts, "false"),
	"authorizationEnabled":     only(noAccounts, "false"),
	"migrateAuthFromV1Enabled": only(noAccounts, "false"),

	"useTLS":                      only(noTLS, "false"),
	"tls.enable":                  only(noTLS, "false"),
	"tls.server.mode":             only(noTLS, "disabled"),
	"tls.server.need.client.auth": only(noTLS, "none"),
}

// errUnknownSecurity refuses any other key that isAboutSecurity. Its value may be a secret, and is never shown.
var errUnknownSecurity = errors.New("this escrowmq has neither accounts nor TLS, and will not start as if it had: " +
	"remove the key if the network is trusted")

var securityWord = regexp.MustCompile(`Acl|ACL|Auth|Tls|TLS|Ssl|SSL|` +
	`(?i:(^|[._-]|enable|use)(acl|auth|tls|ssl)|access.?key|secret|password|credential|white.?(list|remote))`)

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
