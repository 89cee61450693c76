package auth

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"hash"
	"log/slog"
	"slices"
	"sync"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// The fields with which a request is signed.
const (
	FieldAccessKey = "AccessKey"
	FieldSignature = "Signature"
)

// lastOldSigner is the ordinal of the Java client 4.9.3.
const lastOldSigner = 399

// Credentials are an account's name and secret. The zero Credentials sign nothing. Printing them leaves the secret out.
type Credentials struct {
	AccessKey, SecretKey string
}

func (c Credentials) String() string { return c.AccessKey }

// GoString is for %#v.
func (c Credentials) GoString() string { return c.AccessKey }

// LogValue implements slog.LogValuer.
func (c Credentials) LogValue() slog.Value { return slog.StringValue(c.AccessKey) }

// Check objects to one half without the other.
func (c Credentials) Check() error {
	if (c.AccessKey == "") != (c.SecretKey == "") {
		return errors.New("an access key and a secret key go together, and only one is given")
	}
	return nil
}

// Dialer returns one whose requests are signed, on connections that are encrypted if there is a config.
func (c Credentials) Dialer(config *tls.Config) remoting.Dialer {
	d := remoting.Dialer{TLS: config}
	if c.AccessKey == "" {
		return d
	}
	key := newSigningKey(c.SecretKey)
	d.Sign = func(request *remoting.Command) {
		request.Fields = append(append(make(remoting.Fields, 0, len(request.Fields)+2), request.Fields...), remoting.Text(FieldAccessKey, c.AccessKey))
		key.sign(request, func(signature []byte) {
			request.Fields = append(request.Fields, remoting.Text(FieldSignature, string(signature)))
		})
	}
	return d
}

// signingKey computes RocketMQ's signature: the HMAC-SHA1, in base64, of the fields' values in the order of their names, and the body.
type signingKey struct {
	signers sync.Pool
}

type signer struct {
	mac    hash.Hash
	fields remoting.Fields
	text   []byte
}

func newSigningKey(secret string) *signingKey {
	return &signingKey{sync.Pool{New: func() any { return &signer{mac: hmac.New(sha1.New, []byte(secret))} }}}
}

// sign lends use the signature that a request's client library would compute.
func (k *signingKey) sign(request *remoting.Command, use func(signature []byte)) {
	s := k.signers.Get().(*signer)
	defer k.signers.Put(s)
	s.fields, s.text = s.fields[:0], s.text[:0]
	for _, f := range request.Fields {
		if isSigned(f.Key, request) {
			s.fields = append(s.fields, f)
		}
	}
	slices.SortFunc(s.fields, func(a, b remoting.Field) int { return cmp.Compare(a.Key, b.Key) })
	for _, f := range slices.Compact(s.fields) { // Java's binary header has some twice.
		s.text = append(s.text, f.Value...)
	}
	s.mac.Reset()
	s.mac.Write(s.text)
	s.mac.Write(request.Body)
	s.text = s.mac.Sum(s.text[:0])
	s.text = base64.StdEncoding.AppendEncode(s.text, s.text)
	use(s.text[sha1.Size:])
}

func isSigned(field string, request *remoting.Command) bool {
	switch field {
	case FieldSignature, protocol.RepeatedField:
		return false
	case "SecurityToken":
		return !request.FromStockGo()
	case "_UNIQUE_KEY_QUERY":
		return request.Version > lastOldSigner || request.FromStockGo()
	default:
		return true
	}
}

func (k *signingKey) hasSigned(request *remoting.Command) (has bool) {
	k.sign(request, func(signature []byte) { has = hmac.Equal(signature, []byte(request.Fields.Get(FieldSignature))) })
	return has
}
