package admin

import (
	"context"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// CheckAdmin returns nil if the cluster treats the Client as an administrator, as one without accounts treats anybody.
// Masters that do not answer are passed over, so that it can tell during an outage too.
func (c *Client) CheckAdmin(ctx context.Context) error {
	const nothing = "%NOTHING%" // The answers are not needed, so they may as well be short.
	_, err := askNameServers[struct{}](ctx, c, protocol.TopicsOfCluster, remoting.Text("cluster", nothing))
	if err != nil {
		return err
	}
	masters, _ := c.clusterMasters(ctx) // They may have accounts although the NameServers have none.
	for _, m := range masters {
		err := on(m, func(m Master) error {
			return c.call(ctx, m.Address, remoting.NewRequest(protocol.TopicConfig, nil, remoting.Text("topic", nothing)), nil)
		})
		if refusedWith(err, protocol.NoPermission) {
			return err
		}
	}
	return nil
}
