package protocol

import (
	"errors"
	"fmt"

	"github.com/escrowmq/escrowmq/internal/remoting"
)

// Error is a refusal as it travels: a result code, and text for a person.
type Error struct {
	Code   int32
	Remark string
}

// Errorf returns an *Error with a formatted remark.
func Errorf(code int32, format string, args ...any) error {
	return &Error{Code: code, Remark: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return fmt.Sprintf("%s (code %d)", e.Remark, e.Code) }

// ErrUnsupported returns the answer to a request code that a server does not know.
func ErrUnsupported(code int32) error {
	return Errorf(Unsupported, "request code %d is not supported", code)
}

// AsRefusal returns err as it travels, or nil for nil. Any error but an *Error is a SystemError.
func AsRefusal(err error) *Error {
	if refusal, ok := errors.AsType[*Error](err); ok || err == nil {
		return refusal
	}
	return &Error{Code: SystemError, Remark: err.Error()}
}

// Refuse answers a request with err.
func Refuse(to remoting.Responder, err error) {
	refusal := AsRefusal(err)
	to.Reply(refusal.Code, refusal.Remark, nil)
}

// Refusal returns the *Error that a reply stands for, or nil for Success.
func Refusal(reply *remoting.Command) error {
	if reply.Code == Success {
		return nil
	}
	return &Error{Code: reply.Code, Remark: reply.Remark}
}
