package stock

import "github.com/apache/rocketmq-client-go/v2/primitive"

// The outcomes of a local transaction.
const (
	Commit   = primitive.CommitMessageState
	Rollback = primitive.RollbackMessageState
	Unknown  = Rollback + 1 // The client's release and its master spell this one differently.
)

// Listener makes a primitive.TransactionListener of two functions.
type Listener struct {
	Execute func(*primitive.Message) primitive.LocalTransactionState
	Check   func(*primitive.MessageExt) primitive.LocalTransactionState
}

// ExecuteLocalTransaction calls l.Execute.
func (l Listener) ExecuteLocalTransaction(m *primitive.Message) primitive.LocalTransactionState {
	return l.Execute(m)
}

// CheckLocalTransaction calls l.Check.
func (l Listener) CheckLocalTransaction(m *primitive.MessageExt) primitive.LocalTransactionState {
	return l.Check(m)
}
