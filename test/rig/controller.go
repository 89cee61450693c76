package rig

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/escrowmq/escrowmq/internal/config"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// Requests to RocketMQ's controller.
const (
	electMaster     = 1002
	getSyncStateSet = 1006
)

// Controller is Apache RocketMQ's NameServer, with the controller that elects its masters inside.
type Controller struct {
	*Server
	addr string
}

// ControlledGroup is what a Controller knows of the brokers of one name.
type ControlledGroup struct {
	MasterID int64 `json:"masterBrokerId"`
	InSync   []struct {
		ID int64 `json:"brokerId"`
	} `json:"inSyncReplicas"` // the master among them
}

// RocketMQController sets up a Controller.
func (r *Rig) RocketMQController() (*Controller, error) {
	s, err := r.RocketMQNameServer()
	if err != nil {
		return nil, err
	}
	p, claim, err := claimPorts()
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.claims = append(r.claims, claim)

	c, conf := &Controller{Server: s, addr: address(p.replication)}, filepath.Join(s.dir, "namesrv.conf")
	settings, err := config.ReadFile(conf)
	if err != nil {
		return nil, err
	}
	_, err = s.writeSettings(filepath.Base(conf), Settings(settings).With(Settings{
		"enableControllerInNamesrv": "true",
		"controllerDLegerGroup":     "controllers",
		"controllerDLegerPeers":     "n0-" + c.addr,
		"controllerDLegerSelfId":    "n0",
		"controllerStorePath":       filepath.Join(s.dir, "controller"),
	}))
	return c, err
}

// BrokerSettings put a broker under the controller. It acknowledges what at least two have stored.
func (c *Controller) BrokerSettings() Settings {
	return Settings{
		"brokerId": "-1", "brokerRole": "SLAVE", "enableControllerMode": "true", "controllerAddr": c.addr,
		"allAckInSyncStateSet": "true", "minInSyncReplicas": "2",
	}
}

// Group returns what the controller knows of a brokerName.
func (c *Controller) Group(ctx context.Context, name string) (ControlledGroup, error) {
	reply, err := Ask[struct {
		Groups map[string]ControlledGroup `json:"replicasInfoTable"`
	}](ctx, c.addr, remoting.NewRequest(getSyncStateSet, fmt.Appendf(nil, "[%q]", name)))
	return reply.Groups[name], err
}

// ElectSlave does what "mqadmin electMaster" does, for a slave that is in sync.
func (c *Controller) ElectSlave(ctx context.Context, cluster, name string) error {
	group, err := c.Group(ctx, name)
	if err != nil {
		return err
	}
	for _, replica := range group.InSync {
		if replica.ID != group.MasterID {
			return c.elect(ctx, cluster, name, replica.ID)
		}
	}
	return errors.New("no slave is in sync")
}

// elect cannot use Ask, since the reply's body has bare numbers for keys and so is not JSON.
func (c *Controller) elect(ctx context.Context, cluster, name string, id int64) error {
	conn, err := remoting.Dialer{}.Dial(ctx, c.addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	reply, err := conn.Call(ctx, remoting.NewRequest(electMaster, nil, remoting.Text("clusterName", cluster),
		remoting.Text("brokerName", name), remoting.Int("brokerId", id), remoting.Text("designateElect", "true")))
	if err != nil {
		return err
	}
	return protocol.Refusal(reply)
}
