package auth

import (
	"errors"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

// Cause is why a server has kept a client out.
type Cause uint8

// The causes.
const (
	NotKeptOut Cause = iota
	NoTLS
	NoCredentials
	WrongCredentials
	NoRight // or any refusal in RocketMQ's words
)

// CauseOf reads an error that a client has been given.
func CauseOf(err error) Cause {
	refusal, refused := errors.AsType[*protocol.Error](err)
	if !refused || refusal.Code != protocol.NoPermission {
		return NotKeptOut
	}
	switch refusal.Error() {
	case errPlain.Error():
		return NoTLS
	case errUnsigned.Error():
		return NoCredentials
	case errCredentials.Error():
		return WrongCredentials
	default:
		return NoRight
	}
}
