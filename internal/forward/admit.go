package forward

import (
	"strings"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

func checkSize(request *remoting.Command) error {
	if request.Code == protocol.Heartbeat && request.Size() > maxIntroductionBytes {
		return protocol.Errorf(protocol.BadParameter, "the heartbeat has %d bytes, and the limit is %d", request.Size(), maxIntroductionBytes)
	}
	return nil
}

// admit checks a request's signature. Each broker that it passes does, and so relies on the one before only for its address.
func (l *link) admit(request *remoting.Command) error {
	switch guard := l.board.guard; {
	case l.unwelcome != nil:
		return l.unwelcome
	case request.Code == protocol.Relay:
		socket, _ := guard.Meet(l.client.Socket())
		return guard.CheckServer(socket)
	case guard.HasAccounts():
		account, err := guard.Verify(l.origin.Caller, request)
		if err == nil && l.account != account {
			l.account, l.origin.AccessKey = account, strings.Clone(request.Fields.Get(auth.FieldAccessKey))
		}
		return err
	default:
		return nil
	}
}
