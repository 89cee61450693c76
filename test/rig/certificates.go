package rig

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Certificate names the PEM files of one for loopback, which servers and clients can both use.
type Certificate struct {
	CA, Cert, Key string // It is its own authority.
}

// Certificates returns a new Certificate, which no other's CA vouches for.
func Certificates(t testing.TB) Certificate {
	t.Helper()
	c, err := NewCertificate(t.TempDir())
	Must(t, err)
	return c
}

// NewCertificate writes one into a folder, over any that is there.
func NewCertificate(dir string) (Certificate, error) {
	c := Certificate{CA: filepath.Join(dir, "ca.pem"), Cert: filepath.Join(dir, "cert.pem"), Key: filepath.Join(dir, "key.pem")}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return c, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.ParseIP(loopback)},
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	public, publicErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, privateErr := x509.MarshalPKCS8PrivateKey(key)
	write := func(path, kind string, der []byte) error {
		return os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600)
	}
	return c, errors.Join(publicErr, privateErr, write(c.CA, "CERTIFICATE", public), write(c.Cert, "CERTIFICATE", public), write(c.Key, "PRIVATE KEY", private))
}

// Settings are those of a server that shows the certificate.
func (c Certificate) Settings() Settings {
	return Settings{"tls.server.certPath": c.Cert, "tls.server.keyPath": c.Key}
}

// Trust returns the settings of a client that accepts the certificate as it is now, and no other.
func (c Certificate) Trust() (*tls.Config, error) {
	authority, err := os.ReadFile(c.CA)
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(authority)
	return config, err
}
