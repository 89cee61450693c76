package broker

import (
	"cmp"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
)

// A group's settings, as RocketMQ's admin libraries know them.

func configOf(settings protocol.GroupSettings) protocol.GroupConfig {
	return protocol.GroupConfig{
		Group: settings.Group, Enabled: !settings.Paused, InOrder: settings.InOrder, MaxRetries: maxRetries(settings, -1),
		FromMin: true, Broadcast: true, Notify: true, RetryQueues: 1,
	}
}

// updateGroupConfig creates a group or changes it. Libraries always name a number of retries,
// so the default one is taken to mean that consumers may go on asking for their own.
func (b *Broker) updateGroupConfig(r request) error {
	config := configOf(protocol.GroupSettings{})
	if err := r.decode(&config); err != nil {
		return err
	}
	settings, _ := b.state.GroupSettings(config.Group)
	if config.MaxRetries != maxRetries(settings, -1) {
		if settings.MaxRetries = &config.MaxRetries; config.MaxRetries == defaultMaxRetries {
			settings.MaxRetries = nil
		}
	}
	settings.Paused, settings.InOrder = !config.Enabled, config.InOrder
	return b.saveGroup(r, settings)
}

func (b *Broker) getGroupConfig(r request) error {
	header := protocol.ReadHeader(r.Command)
	settings, known := b.state.GroupSettings(header.Text("group"))
	if !known {
		return cmp.Or(header.Err(), b.errNoSuchGroup(settings.Group))
	}
	succeedWith(r.to, configOf(settings))
	return nil
}

func (b *Broker) groupConfigs(r request) error {
	table := protocol.GroupConfigTable{Groups: map[string]protocol.GroupConfig{}}
	for _, name := range b.state.Groups() {
		settings, _ := b.state.GroupSettings(name)
		table.Groups[name] = configOf(settings)
	}
	succeedWith(r.to, table)
	return nil
}

// deleteGroup leaves its dead letters, and its members bring it back as a new one.
func (b *Broker) deleteGroup(r request) error {
	header := protocol.ReadHeader(r.Command)
	withOffsets := header.Bool("cleanOffset") || header.Bool("removeOffset") // as 5 and 4.9 name it
	change := record.DeleteGroup{Group: header.Text("groupName"), KeepOffsets: !withOffsets}
	if err := header.Err(); err != nil {
		return err
	}
	b.logOffsets() // Logged after the deletion, an offset would undo it.
	defer b.logSubscriptions(change.Group)
	defer b.offsets.liftAll(change.Group)
	defer b.disk.released.Store(true)
	return b.writeAndAnswer(r, &change)
}
