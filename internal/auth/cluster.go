package auth

import (
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A cluster's servers know each other by mutual TLS, with a key that each derives from the cluster's secret. So there are
// no certificates to issue or renew, the secret never travels, and nothing that is overheard can be replayed.

// clusterName is the server name by which a server asks another for that kind of connection, on any port.
const clusterName = "cluster.escrowmq.invalid"

// stretching makes each guess at a secret cost something to whoever has seen the public key.
const stretching = 20_000

var errOtherSecret = errors.New("the other server has another clusterSecret, or none")

// CheckClusterSecret objects to secrets, with spaces between them, of which one is too short.
func CheckClusterSecret(text string) error {
	if slices.ContainsFunc(strings.Fields(text), func(secret string) bool { return len(secret) < minClusterSecretBytes }) {
		return fmt.Errorf("must have at least %d characters, and no spaces: 'escrowmq user add' makes one", minClusterSecretBytes)
	}
	return nil
}

// clusterTLS returns the settings for both ends. It proves the first of some secrets, and accepts any, so that they can be changed.
func clusterTLS(secrets []string) (*tls.Config, error) {
	var keys []ed25519.PrivateKey
	for _, secret := range secrets {
		seed, err := pbkdf2.Key(sha256.New, secret, []byte(clusterName), stretching, ed25519.SeedSize)
		if err != nil {
			return nil, err
		}
		keys = append(keys, ed25519.NewKeyFromSeed(seed))
	}
	template := &x509.Certificate{NotAfter: time.Unix(0, 0)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, keys[0].Public(), keys[0])
	return &tls.Config{
		ServerName: clusterName, MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true, DynamicRecordSizingDisabled: true,
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: keys[0]}},
		// The handshake proves that the other end has its certificate's key, and only that key matters.
		ClientAuth: tls.RequireAnyClientCert, InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if !slices.ContainsFunc(keys, func(key ed25519.PrivateKey) bool {
				return key.Public().(ed25519.PublicKey).Equal(state.PeerCertificates[0].PublicKey)
			}) {
				return errOtherSecret
			}
			return nil
		},
	}, err
}
