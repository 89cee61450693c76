package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

// statusTimeout is how long a broker may take to tell its status before it counts as down.
const statusTimeout = 2 * time.Second

// BrokerGroup is the state of the brokers that share a brokerName.
type BrokerGroup struct {
	Name    string `json:"brokerName"`
	Cluster string `json:"cluster"`
	// GroupAddress, if it is set, is the one address that clients are given.
	GroupAddress string `json:"groupAddress,omitempty"`
	// MasterID is nil unless a broker answers that it is the master itself.
	MasterID *int64 `json:"masterId"`
	Draining bool   `json:"draining"`
	// Retired means that it was draining when it stopped, and so is not missed.
	Retired bool     `json:"retired"`
	Members []Member `json:"members"` // by id
}

// Member is one broker of a group.
type Member struct {
	BrokerID int64       `json:"brokerId"`
	Address  string      `json:"address"`
	Role     Role        `json:"role"`
	State    MemberState `json:"state"`
	// LogEnd is the position up to which it has the log, unless it is Down.
	LogEnd int64 `json:"logEnd"`
	// EntriesBehind is how far it trails the master, if there is one.
	EntriesBehind uint64 `json:"entriesBehind"`
	// Failure says why it is Down.
	Failure string `json:"failure,omitempty"`

	view *protocol.BrokerStatus // nil if it is Down
}

// Role is a member's part in its group.
type Role string

// The roles.
const (
	RoleMaster  Role = "master"
	RoleSlave   Role = "slave"   // it votes, and writes may wait for it
	RoleLearner Role = "learner" // a slave that is asynchronous, or is still joining
)

// MemberState says how well a member is.
type MemberState string

// The states.
const (
	Healthy    MemberState = "ok"
	Down       MemberState = "down"        // it does not answer
	Masterless MemberState = "no-master"   // it answers, but its group has no master
	CutOff     MemberState = "cut-off"     // it answers, but is not in touch with the master
	CatchingUp MemberState = "catching-up" // it cannot take over yet
)

// Status returns the state of every broker group of the cluster, by name.
func (c *Client) Status(ctx context.Context) ([]BrokerGroup, error) {
	return c.statusOf(ctx, c.config.Cluster)
}

func (c *Client) statusOf(ctx context.Context, cluster string) ([]BrokerGroup, error) {
	listings, err := c.listings(ctx, "")
	if err != nil {
		return nil, err
	}
	listings = slices.DeleteFunc(listings, func(l listing) bool { return l.latest().Cluster != cluster })
	if len(listings) == 0 {
		return nil, fmt.Errorf("%w %q", ErrNoCluster, cluster)
	}
	groups := make([]BrokerGroup, len(listings))
	var calls sync.WaitGroup
	for i, l := range listings {
		calls.Go(func() { groups[i] = c.examine(ctx, l) })
	}
	calls.Wait()
	return groups, ctx.Err()
}

// BrokerGroup returns the state of one broker group, in whichever cluster, or else ErrNoBroker.
func (c *Client) BrokerGroup(ctx context.Context, name string) (BrokerGroup, error) {
	listings, err := c.listings(ctx, name)
	if err != nil {
		return BrokerGroup{}, err
	}
	if name == "" || len(listings) == 0 {
		return BrokerGroup{}, fmt.Errorf("%w %q", ErrNoBroker, name)
	}
	return c.examine(ctx, listings[0]), ctx.Err()
}

// AwaitWhole waits until a broker group has a master and at least so many members, all of them Healthy.
// If ctx ends first, the error says what was still wrong.
func (c *Client) AwaitWhole(ctx context.Context, name string, members int) (group BrokerGroup, err error) {
	err = poll(ctx, quickPoll, func() (err error) {
		if group, err = c.BrokerGroup(ctx, name); err != nil {
			return err
		}
		if len(group.Members) < members {
			return fmt.Errorf("%s has %d of %d members", name, len(group.Members), members)
		}
		return group.faults()
	})
	return group, err
}

// Trouble returns an error if the group has no master, or a member that is Down or CutOff, unless it is Retired.
func (g BrokerGroup) Trouble() error {
	if g.Retired {
		return nil
	}
	return g.faults(CatchingUp)
}

func (g BrokerGroup) faults(tolerated ...MemberState) error {
	var faults []error
	if g.MasterID == nil {
		faults = append(faults, fmt.Errorf("%s has no master", g.Name))
	}
	for _, m := range g.Members {
		if m.State != Healthy && m.State != Masterless && !slices.Contains(tolerated, m.State) {
			faults = append(faults, fmt.Errorf("broker %d of %s, at %s, is %s", m.BrokerID, g.Name, m.Address, m.State))
		}
	}
	return errors.Join(faults...)
}

func (g BrokerGroup) member(id int64) (Member, bool) {
	if i := slices.IndexFunc(g.Members, func(m Member) bool { return m.BrokerID == id }); i >= 0 {
		return g.Members[i], true
	}
	return Member{}, false
}

// master returns the master at its own address, which is empty if there is none.
func (g BrokerGroup) master() Master {
	master := Master{Cluster: g.Cluster, Name: g.Name}
	if g.MasterID != nil {
		m, _ := g.member(*g.MasterID)
		master.Address = m.Address
	}
	return master
}

// examine asks the listed brokers of a group, and then the members that those know of beside them.
func (c *Client) examine(ctx context.Context, l listing) BrokerGroup {
	latest := l.latest()
	g := BrokerGroup{Name: latest.Name, Cluster: latest.Cluster, GroupAddress: latest.GroupAddress, Draining: latest.Draining}
	for _, b := range l {
		g.Members = append(g.Members, Member{BrokerID: b.ID, Address: b.Address, Role: RoleSlave})
	}
	c.askMembers(ctx, g.Name, g.Members)
	if view := bestView(g.Members); view != nil {
		listed := len(g.Members)
		for _, m := range view.Members {
			if _, known := g.member(m.BrokerID); !known {
				g.Members = append(g.Members, Member{BrokerID: m.BrokerID, Address: m.Address})
			}
		}
		c.askMembers(ctx, g.Name, g.Members[listed:])
		g.judge(bestView(g.Members))
	} else {
		g.Retired = l.isRetired()
	}
	slices.SortFunc(g.Members, func(a, b Member) int { return cmp.Compare(a.BrokerID, b.BrokerID) })
	return g
}

func (c *Client) askMembers(ctx context.Context, name string, members []Member) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	var calls sync.WaitGroup
	for i := range members {
		calls.Go(func() {
			m, view := &members[i], new(protocol.BrokerStatus)
			switch err := c.ask(ctx, Master{Address: m.Address}, protocol.GetBrokerStatus, protocol.MemberChange{}, view); {
			case err != nil:
				m.State, m.Failure = Down, err.Error()
			case view.Name != name || view.BrokerID != m.BrokerID:
				m.State, m.Failure = Down, fmt.Sprintf("broker %d of %s has its address now", view.BrokerID, view.Name)
			default:
				m.view, m.LogEnd = view, view.LogEnd
			}
		})
	}
	calls.Wait()
}

// bestView returns the word of the latest master or else of the best-informed slave, or nil if nobody answered.
func bestView(members []Member) (best *protocol.BrokerStatus) {
	rank := map[bool]int{true: 1}
	for _, m := range members {
		if v := m.view; v != nil && (best == nil || cmp.Or(cmp.Compare(v.Epoch, best.Epoch),
			cmp.Compare(rank[follows(v, v.BrokerID)], rank[follows(best, best.BrokerID)]),
			cmp.Compare(v.Term, best.Term), cmp.Compare(v.LogEnd, best.LogEnd)) > 0) {
			best = v
		}
	}
	return best
}

func follows(view *protocol.BrokerStatus, masterID int64) bool {
	return view.MasterID != nil && *view.MasterID == masterID
}

// judge gives the members their roles and states, and drops those that have left the group.
func (g *BrokerGroup) judge(best *protocol.BrokerStatus) {
	if follows(best, best.BrokerID) {
		g.MasterID = best.MasterID
	}
	progress := map[int64]protocol.MemberStatus{}
	for _, p := range best.Members {
		progress[p.BrokerID] = p
	}
	g.Members = slices.DeleteFunc(g.Members, func(m Member) bool {
		_, belongs := progress[m.BrokerID]
		return !belongs && m.view == nil
	})
	for i := range g.Members {
		m := &g.Members[i]
		p := progress[m.BrokerID]
		if m.Role, m.EntriesBehind = RoleLearner, p.Behind; p.Voter {
			m.Role = RoleSlave
		}
		switch {
		case m.view == nil:
		case g.MasterID == nil:
			m.State = Masterless
		case m.view == best:
			m.Role, m.State = RoleMaster, Healthy
		case !p.Alive || !follows(m.view, best.BrokerID):
			m.State = CutOff
		case !p.CaughtUp || !p.Voter && !best.AsyncSlaves:
			m.State = CatchingUp
		default:
			m.State = Healthy
		}
	}
}
