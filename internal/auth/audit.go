package auth

import (
	"fmt"
	"strings"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// Audit logs that an account has asked for an administrative action.
func (g *Guard) Audit(action string, a *Account, c Caller, request *remoting.Command) {
	var asked strings.Builder
	for _, f := range request.Fields {
		if f.Key != FieldAccessKey && f.Key != FieldSignature && f.Key != "SecurityToken" && f.Key != protocol.OperatorField {
			fmt.Fprintf(&asked, "%s=%s ", f.Key, f.Value)
		}
	}
	g.log.Info("audit", "action", action, "account", a.Name, "operator", fmt.Sprintf("%.100s", request.Fields.Get(protocol.OperatorField)),
		"client", c.Address, "request", strings.TrimSpace(fmt.Sprintf("%.500s%.500s", &asked, request.Body)))
}
