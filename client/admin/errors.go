package admin

import (
	"errors"
	"fmt"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

// Errors to test for with errors.Is.
var (
	ErrNoNameServer = errors.New("no NameServer answers")
	ErrNoCluster    = errors.New("no broker is registered in the cluster")
	ErrNoTopic      = errors.New("no broker has the topic")
	ErrNoGroup      = errors.New("no broker knows the consumer group")
	ErrTopicDiffers = errors.New("the topic exists with another number of queues")
	ErrInUse        = errors.New("the consumer group has members")
	ErrUndecided    = errors.New("the topic has transactions that are not decided")
	ErrNoMaster     = errors.New("it has no master")
	ErrNoBroker     = errors.New("no NameServer knows the brokerName")
	ErrHasMaster    = errors.New("the broker group has a master")
	ErrRetired      = errors.New("the broker group has been drained and is gone")
	ErrLastGroup    = errors.New("no other broker group could take the sends")
)

// errSkipped tells onEach that a master had nothing to do, which is neither success nor failure.
var errSkipped = errors.New("skipped")

// Refusal is a server's answer that it will not do what was asked.
type Refusal = protocol.Error

// BrokerError is the failure of one broker group. If Err is no *Refusal, a change may have been made all the same.
type BrokerError struct {
	Broker  string // the group's brokerName
	Address string // of its master, if it has one
	Err     error
}

func (e *BrokerError) Error() string {
	if e.Address == "" {
		return fmt.Sprintf("broker %s: %v", e.Broker, e.Err)
	}
	return fmt.Sprintf("broker %s at %s: %v", e.Broker, e.Address, e.Err)
}

func (e *BrokerError) Unwrap() error { return e.Err }

func refusedWith(err error, code int32) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Code == code
}

// skipIf tells onEach to pass over a master that has refused with a code.
func skipIf(err error, code int32) error {
	if refusedWith(err, code) {
		return errSkipped
	}
	return err
}
