package client

import (
	"crypto/tls"
	"errors"
	"fmt"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

// The error of every write is one of the first two, to errors.Is, and wraps its cause.
var (
	// ErrNotStored means that the write has had no effect and never will. Repeating it is safe.
	ErrNotStored = errors.New("not stored")
	// ErrUnknown means that a broker was given the write, and the call ended before it had answered.
	// Sending the message again may store it twice, unless it has a DedupKey.
	ErrUnknown = errors.New("unknown whether it was stored")

	// ErrClosed is the cause of a failure after Close.
	ErrClosed = errors.New("the client has been closed")
)

// Refusal is a server's answer that it will not do what was asked.
type Refusal = protocol.Error

func notStored(cause error) error { return fmt.Errorf("%w: %w", ErrNotStored, cause) }
func unknown(cause error) error   { return fmt.Errorf("%w: %w", ErrUnknown, cause) }

// gaveUp joins why a call has ended to its last failure, if it has had one.
func gaveUp(why, last error) error {
	if last == nil || errors.Is(last, why) {
		return why
	}
	return fmt.Errorf("%w, after: %w", why, last)
}

// isFinal reports whether asking again would only get the same refusal.
func isFinal(err error) bool {
	refusal, refused := errors.AsType[*Refusal](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return refused && refusal.Code != protocol.Unavailable || untrusted
}

func refusedWith(err error, code int32) bool {
	refusal, refused := errors.AsType[*Refusal](err)
	return refused && refusal.Code == code
}

// Permanent marks a handler's error as one that no retry would mend. Its message becomes a dead letter at once.
// It returns nil for nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanent{err}
}

type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }
