package console

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/diagnose"
	"github.com/escrowmq/escrowmq/internal/moment"
	"github.com/escrowmq/escrowmq/internal/protocol"
)

// page is one of the console's. Its load sets the view's Data to what it could find out, even if it fails.
type page struct {
	Path, Title string
	Under       string // the path of the page in the menu that it belongs to, unless it is there itself
	Key         string // that opens it after "g"
	template    string
	load        func(*view) error
}

var pages = []page{
	{Path: "/", Title: "Overview", Key: "o", template: "overview", load: loadOverview},
	{Path: "/messages", Title: "Messages", Key: "m", template: "messages", load: loadMessages},
	{Path: "/transactions", Title: "Transactions", Key: "x", template: "transactions", load: loadTransactions},
	{Path: "/timers", Title: "Timers", Key: "i", template: "timers", load: loadTimers},
	{Path: "/dead-letters", Title: "Dead letters", Key: "d", template: "deadletters", load: loadDeadLetters},
	{Path: "/topics", Title: "Topics", Key: "t", template: "topics", load: loadTopics},
	{Path: "/topic", Title: "Topic", Under: "/topics", template: "topic", load: loadTopic},
	{Path: "/groups", Title: "Groups", Key: "g", template: "groups", load: loadGroups},
	{Path: "/group", Title: "Group", Under: "/groups", template: "group", load: loadGroup},
	{Path: "/cluster", Title: "Cluster", Key: "c", template: "cluster", load: loadCluster},
}

func (p page) pattern() string {
	if p.Path == "/" {
		return "/{$}"
	}
	return p.Path
}

var errBadInput = errors.New("check the field")

func loadOverview(v *view) error {
	const most = 6
	report := diagnose.Report{Patience: diagnose.DefaultPatience}
	overview, err := report.Examine(v.Context(), v.client)
	if err != nil {
		return err
	}
	topics, groups := slices.DeleteFunc(overview.Topics(), admin.TopicSummary.IsInternal), overview.Groups()
	slices.SortStableFunc(topics, func(a, b admin.TopicSummary) int {
		return cmp.Or(cmp.Compare(b.PerSecond, a.PerSecond), cmp.Compare(b.Messages, a.Messages))
	})
	slices.SortStableFunc(groups, func(a, b admin.GroupSummary) int { return cmp.Compare(b.Lag, a.Lag) })
	v.Data = map[string]any{
		"Totals": overview.Totals(), "Charts": chartsOf(overview.History()),
		"Findings": report.Findings[:min(len(report.Findings), most)], "MoreFindings": max(0, len(report.Findings)-most),
		"Topics": topics[:min(len(topics), most)], "Groups": groups[:min(len(groups), most)],
	}
	return nil
}

func loadCluster(v *view) error {
	groups, err := v.client.Status(v.Context())
	if err != nil {
		return err
	}
	overview, _ := v.client.Overview(v.Context(), admin.OverviewQuery{}) // The members' states say why a master is silent.
	byName := map[string]*admin.BrokerOverview{}
	for _, b := range overview {
		byName[b.Broker] = &b
	}
	v.Data = map[string]any{"Groups": groups, "Overviews": byName, "NameServers": v.client.Config().NameServers}
	return nil
}

// matches reports whether a name has the text that a list is filtered by.
func (v *view) matches() func(name string) bool {
	wanted := strings.ToLower(v.Param("q"))
	return func(name string) bool { return strings.Contains(strings.ToLower(name), wanted) }
}

func loadTopics(v *view) error {
	overview, err := v.client.Overview(v.Context(), admin.OverviewQuery{})
	matches, all := v.matches(), v.Param("all") != ""
	topics := slices.DeleteFunc(overview.Topics(), func(t admin.TopicSummary) bool { return !matches(t.Name) || t.IsInternal() && !all })
	v.Data = map[string]any{"Count": len(topics), "Rows": paged(v, topics)}
	return err
}

func loadTopic(v *view) error {
	if v.Param("name") == "" {
		return admin.ErrNoTopic
	}
	overview, err := v.client.Overview(v.Context(), admin.OverviewQuery{Topic: v.Param("name"), Ages: true})
	if len(overview) == 0 {
		return err
	}
	type queue struct {
		Broker string
		protocol.QueueStatus
	}
	var queues []queue
	for _, b := range overview {
		for _, q := range b.Topics[0].Queues {
			queues = append(queues, queue{b.Broker, q})
		}
	}
	v.Data = map[string]any{"Topic": overview.Topics()[0], "Settings": overview[0].Topics[0], "Groups": overview.Groups(), "Queues": paged(v, queues)}
	return err
}

func loadGroups(v *view) error {
	overview, err := v.client.Overview(v.Context(), admin.OverviewQuery{})
	matches := v.matches()
	groups := slices.DeleteFunc(overview.Groups(), func(g admin.GroupSummary) bool { return !matches(g.Name) })
	v.Data = map[string]any{"Count": len(groups), "Rows": paged(v, groups)}
	return err
}

func loadGroup(v *view) error {
	statuses, err := v.client.Group(v.Context(), v.Param("name"))
	if len(statuses) == 0 {
		return err
	}
	type place struct {
		Broker, Topic string
		protocol.QueuePlace
	}
	var (
		places   []place
		overview admin.Overview
		members  = map[string]admin.GroupMember{}
	)
	for _, s := range statuses {
		overview = append(overview, admin.BrokerOverview{Overview: protocol.Overview{Groups: []admin.GroupStatus{s.GroupStatus}}})
		for _, m := range s.Members {
			members[m.ClientID] = m
		}
		for _, p := range s.Topics {
			for _, q := range p.Queues {
				places = append(places, place{s.Broker, p.Topic, q})
			}
		}
	}
	slices.SortStableFunc(places, func(a, b place) int { return cmp.Compare(b.Lag, a.Lag) })
	v.Data = map[string]any{"Group": overview.Groups()[0], "Statuses": statuses, "Members": members, "Places": paged(v, places)}
	return err
}

func parseTime(name, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	t, err := moment.Parse(text, time.Now())
	if err != nil {
		err = fmt.Errorf("%w %q: %w", errBadInput, name, err)
	}
	return t, err
}

func loadMessages(v *view) error {
	key, topic := v.Param("key"), v.Param("topic")
	if key != "" {
		trace, err := v.client.Trace(v.Context(), key, topic)
		slices.Reverse(trace.Stories)
		v.Data = map[string]any{"Trace": trace}
		return err
	}
	since, sinceErr := parseTime("From", v.Param("since"))
	until, untilErr := parseTime("To", v.Param("until"))
	if err := errors.Join(sinceErr, untilErr); err != nil || topic == "" {
		return err
	}
	messages, err := v.client.ListMessages(v.Context(), admin.MessageSelection{Topic: topic, Since: since, Until: until, Limit: v.limit()})
	v.Data = map[string]any{"Rows": paged(v, messages)}
	return err
}

func loadTransactions(v *view) error {
	halves, err := v.client.FindHalves(v.Context(), admin.HalfSelection{
		Group: v.Param("group"), Key: v.Param("key"), State: admin.HalfState(v.Param("state")), Limit: v.limit(),
	})
	v.Data = map[string]any{
		"Rows": paged(v, halves), "States": []admin.HalfState{admin.HalfOpen, admin.HalfProvisional, admin.HalfParked, admin.HalfLate},
	}
	return err
}

func loadTimers(v *view) error {
	timers, err := v.client.ListTimers(v.Context(), admin.TimerSelection{Topic: v.Param("topic"), Key: v.Param("key"), Limit: v.limit()})
	v.Data = map[string]any{"Rows": paged(v, timers)}
	return err
}

func loadDeadLetters(v *view) error {
	if v.Param("group") == "" {
		overview, err := v.client.Overview(v.Context(), admin.OverviewQuery{})
		v.Data = map[string]any{"Groups": paged(v, slices.DeleteFunc(overview.Groups(), func(g admin.GroupSummary) bool { return g.DeadLetters == 0 }))}
		return err
	}
	now := time.Now() // What dies while the page is on show is not among "all".
	letters, err := v.client.ListDeadLetters(v.Context(), admin.Selection{Group: v.Param("group"), Key: v.Param("key")}, v.limit())
	v.Data = map[string]any{"Rows": paged(v, letters), "Now": now.Format(time.RFC3339Nano)}
	return err
}
