package migrate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/protocol"
)

// Copied is what Copy did.
type Copied struct {
	From   string            `json:"from"` // the brokerName
	Topics []admin.TopicCopy `json:"topicsCreated"`
	Groups []GroupCopy       `json:"groupsSetUp"`
	// NotCopied has a sentence for each setting that means nothing to EscrowMQ.
	NotCopied []string `json:"notCopied"`
}

// GroupCopy is a consumer group that a broker group, which is named, lacked or had only in part.
type GroupCopy struct {
	Broker string `json:"broker"`
	Group  string `json:"group"`
}

// plan is what of a Source is to be copied.
type plan struct {
	topics []protocol.Topic
	groups []groupPlan
	notes  []string
}

type groupPlan struct {
	protocol.GroupConfig
	RetryPolicy struct {
		Exponential *struct{} `json:"exponentialRetryPolicy"`
		Custom      *struct{} `json:"customizedRetryPolicy"`
	} `json:"groupRetryPolicy"`
	reads, pops []string // topics
}

// Copy gives each of the cluster's broker groups the topics and consumer groups that it lacks. It leaves alone a
// topic that is there, an offset that is there, and a group that has settings of its own, so it can be repeated.
func (s *Source) Copy(ctx context.Context, dryRun bool) (copied Copied, err error) {
	var p plan
	err = s.visit(ctx, func(m *master) (err error) {
		copied.From = m.name
		p, err = s.plan(ctx, m)
		return err
	})
	if err != nil {
		return copied, err
	}
	heirs, err := s.Cluster.Heirs(ctx, copied.From)
	if err != nil {
		return copied, err
	}
	copied.NotCopied = p.notes
	if copied.Topics, err = s.Cluster.CopyTopics(ctx, heirs, p.topics, dryRun); err != nil {
		return copied, err
	}
	for _, to := range heirs {
		err = withLink(ctx, s.Cluster, to.Name, to.Address, func(l link) error {
			for _, g := range p.groups {
				changed, err := heir{l, dryRun}.adopt(ctx, g)
				if err != nil {
					return fmt.Errorf("the group %s, which --ignore would leave behind: %w", g.Group, err)
				} else if changed {
					copied.Groups = append(copied.Groups, GroupCopy{Broker: to.Name, Group: g.Group})
				}
			}
			return nil
		})
		if err != nil {
			break
		}
	}
	return copied, err
}

// topicsToCopy returns the topics that applications have made.
func (s *Source) topicsToCopy(m *master) (topics []protocol.Topic) {
	for _, name := range m.topics.names() {
		if topic := m.topics.Topics[name].Topic; !m.isBuiltIn(name) && !s.ignores(name) {
			topic.Perm &= protocol.PermReadWrite
			topics = append(topics, topic)
		}
	}
	return topics
}

func (s *Source) plan(ctx context.Context, m *master) (plan, error) {
	var (
		groups struct {
			Table map[string]groupPlan `json:"subscriptionGroupTable"`
		}
		modes struct {
			Table map[string]map[string]protocol.ModeBody `json:"messageRequestModeMap"` // by topic and group
		}
	)
	offsets, err := m.offsets(ctx)
	if err = cmp.Or(err, m.ask(ctx, protocol.GroupConfigs, &groups), m.ask(ctx, protocol.ConsumeModes, &modes)); err != nil {
		return plan{}, err
	}
	p := plan{topics: s.topicsToCopy(m)}
	for _, t := range p.topics {
		_, isStatic := m.topics.Static[t.Name]
		p.noteIf(isStatic, "The topic %s is static: it gets ordinary queues.", t.Name)
		p.noteIf(m.topics.Topics[t.Name].Ordered, "The topic %s has a fixed list of queues (-o): its producers will pick among all.", t.Name)
		p.noteIf(strings.EqualFold(m.topics.Topics[t.Name].Attributes["cleanup.policy"], "COMPACTION"),
			"The topic %s is compacted: it will expire as any other does.", t.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(groups.Table)) {
		if isBuiltInGroup(name) || s.ignores(name) {
			continue
		}
		g := groups.Table[name]
		for _, t := range p.topics {
			if len(offsets.of(t.Name, name)) > 0 {
				g.reads = append(g.reads, t.Name)
			}
			if mode := modes.Table[t.Name][name].Mode; mode == protocol.ModePop {
				g.pops = append(g.pops, t.Name)
			}
		}
		p.groups = append(p.groups, g)
		p.noteIf(g.RetryPolicy.Custom != nil || g.RetryPolicy.Exponential != nil,
			"The group %s has a retry policy: give it its delays with 'escrowmq group set'.", name)
	}
	p.noteIf(m.settings["defaultMessageRequestMode"] == protocol.ModePop,
		"%s has groups pop by default: tell each to with 'mqadmin setConsumeMode'.", m.name)
	return p, nil
}

func (p *plan) noteIf(applies bool, format string, args ...any) {
	if applies {
		p.notes = append(p.notes, fmt.Sprintf(format, args...))
	}
}
