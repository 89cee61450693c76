package diagnose

import (
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/escrowmq/escrowmq/client/admin"
)

const dialTimeout = 2 * time.Second

// examineNameServers asks each by itself, since clients use whichever they pick.
func (r *Report) examineNameServers(ctx context.Context, config admin.Config, groups []admin.BrokerGroup) {
	for _, address := range config.NameServers {
		alone := config
		alone.NameServers, alone.Timeout = []string{address}, dialTimeout
		client, _ := admin.New(alone) // It has a NameServer.
		listed, err := client.Brokers(ctx, "")
		if err != nil {
			r.add(Finding{
				Severity: Warning, Kind: "nameserver-down", Detail: fmt.Sprintf("the NameServer at %s does not answer", address),
				Advice: "Start it, or take it out of the list. Clients that pick it are slow to start.",
			})
			continue
		}
		for _, g := range groups {
			if g.MasterID != nil && !slices.ContainsFunc(listed, func(b admin.ListedBroker) bool { return b.Name == g.Name && b.Live }) {
				r.add(Finding{
					Severity: Problem, Kind: "not-registered", Broker: g.Name,
					Detail: fmt.Sprintf("the NameServer at %s does not know it, so clients that ask there miss its queues", address),
					Advice: "Add that address to the brokers' namesrvAddr.",
				})
			}
		}
	}
}

func (r *Report) examineMembers(ctx context.Context, g admin.BrokerGroup) {
	if g.Retired {
		return
	}
	note := func(severity Severity, kind, advice, format string, args ...any) {
		r.add(Finding{Severity: severity, Kind: kind, Broker: g.Name, Detail: fmt.Sprintf(format, args...), Advice: advice})
	}
	if g.MasterID == nil {
		note(Problem, "no-master", "Start its brokers. If they are lost, see 'escrowmq cluster promote --help'.", "it has no master that answers, so it takes no writes")
	}
	if g.GroupAddress != "" {
		if conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", g.GroupAddress); err != nil {
			note(Problem, "unreachable", "Check the load balancer, and brokerGroupAddress.", "clients are given %s, which cannot be reached: %v", g.GroupAddress, err)
		} else {
			_ = conn.Close()
		}
	}
	for _, m := range g.Members {
		switch m.State {
		case admin.Down:
			note(Problem, "unreachable", "Start it. If it runs, set brokerIP1 to an address that clients can reach.",
				"broker %d advertises %s, which does not answer: %s", m.BrokerID, m.Address, m.Failure)
		case admin.CutOff:
			note(Problem, "slave-cut-off", "Check that the brokers reach each other at brokerIP2 and haListenPort.",
				"broker %d is not in touch with its master", m.BrokerID)
		case admin.CatchingUp:
			note(Warning, "slave-lagging", "If that does not shrink, look at its disk and its network.",
				"broker %d is %s behind, and cannot take over yet", m.BrokerID, counted(int64(m.EntriesBehind), "entry"))
		}
	}
}

func (r *Report) examineDisk(b admin.BrokerOverview) {
	d := b.Disk
	if d.FreeBytes < 2*d.ReserveBytes {
		r.add(Finding{
			Severity: Problem, Kind: "disk-short", Broker: b.Broker,
			Detail: fmt.Sprintf("its volume has %s free, and sends are refused below %s; the log takes %s of %s",
				size(d.FreeBytes), size(d.ReserveBytes), size(d.LogBytes), size(d.TotalBytes)),
			Advice: "Free some space, or deal with the groups that hold segments.",
		})
	}
	for _, holder := range d.Holders {
		f := Finding{
			Severity: Warning, Kind: "holds-disk", Broker: b.Broker, Group: holder.Group,
			Detail: fmt.Sprintf("it has yet to read %s, so retention keeps a log of %s", holder.Topic, size(d.LogBytes)),
			Advice: fmt.Sprintf("Run its consumers, or give up what it has not read: escrowmq group release %s", quoted(holder.Group)),
		}
		if holder.Group == "" {
			f.Detail = fmt.Sprintf("no group reads %s, so retention keeps a log of %s until its messages expire", holder.Topic, size(d.LogBytes))
			f.Advice = "Start a consumer, or: escrowmq topic delete " + quoted(holder.Topic)
		}
		r.add(f)
	}
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(0, bytes))) }
