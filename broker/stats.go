package broker

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/magiconair/properties"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// What RocketMQ's admin libraries ask about topics, groups and the broker.

func (b *Broker) topicStats(r request) error {
	header := protocol.ReadHeader(r.Command)
	name := header.Text("topic")
	queues, err := b.queuesOf(name)
	if err = cmp.Or(header.Err(), err); err != nil {
		return err
	}
	to := r.to
	b.later(r.caller, func() error {
		var table protocol.QueueTable
		for _, q := range queues {
			last, err := b.timeAt(q, q.end-1)
			if err != nil {
				return err
			}
			table.Add(b.refTo(q.name), protocol.QueueStats{Oldest: q.oldest, End: q.end, LastTime: last})
		}
		rate := b.rates.perSecond(func(key groupTopic) bool { return key == groupTopic{topic: name} })
		to.Reply(protocol.Success, "", table.BodyWithRate("topicPutTps", rate))
		return nil
	})
	return nil
}

// groupStats answers with a group's progress in the topics that it reads, or in those named.
func (b *Broker) groupStats(r request) error {
	header := protocol.ReadHeader(r.Command)
	group, to := header.Text("consumerGroup"), r.to
	topics := b.state.TopicsOf(group)
	if named := cmp.Or(header.OptionalText("topicList"), header.OptionalText("topic")); named != "" {
		topics = strings.Split(named, ";")
	}
	if b.state.Consumer(group).Model == protocol.Broadcasting { // Each member keeps its own.
		topics = nil
	}
	if err := header.Err(); err != nil {
		return err
	}
	b.later(r.caller, func() error {
		var table protocol.QueueTable
		for _, name := range topics {
			queues, _ := b.queuesOf(name) // Every broker group is asked, also one that lacks the topic.
			for _, q := range queues {
				offset, _ := b.groupOffset(group, q)
				offset = max(offset, q.oldest)
				last, err := b.timeAt(q, offset-1)
				if err != nil {
					return err
				}
				table.Add(b.refTo(q.name), protocol.QueueProgress{End: q.end, Consumed: offset, Pulled: offset, LastTime: last})
			}
		}
		rate := b.rates.perSecond(func(key groupTopic) bool { return key.group == group && slices.Contains(topics, key.topic) })
		to.Reply(protocol.Success, "", table.BodyWithRate("consumeTps", rate))
		return nil
	})
	return nil
}

func (b *Broker) groupsOfTopic(r request) error {
	header := protocol.ReadHeader(r.Command)
	name, list := header.Text("topic"), protocol.GroupList{Groups: []string{}}
	for _, group := range b.state.Groups() {
		if slices.Contains(b.state.TopicsOf(group), name) {
			list.Groups = append(list.Groups, group)
		}
	}
	return succeedUnless(header.Err(), r.to, list)
}

func (b *Broker) topicsOfGroup(r request) error {
	header := protocol.ReadHeader(r.Command)
	list := protocol.TopicList{Topics: append([]string{}, b.state.TopicsOf(header.Text("group"))...)}
	return succeedUnless(header.Err(), r.to, list)
}

func (b *Broker) runtimeStats(r request) error {
	free, total, err := b.disk.fs.Space(b.config.StoreDir)
	if err != nil {
		return err
	}
	// Three rates are expected, each over a longer time. Only the first is ever shown.
	rate := func(ofGroups bool) string {
		perSecond := b.rates.perSecond(func(key groupTopic) bool { return (key.group != "") == ofGroups })
		return fmt.Sprintf("%.2f %.2[1]f %.2[1]f", perSecond)
	}
	table := map[string]string{
		"brokerVersionDesc":        "V5_5_1",
		"brokerVersion":            strconv.Itoa(remoting.Version),
		"brokerActive":             strconv.FormatBool(b.isMaster),
		"putTps":                   rate(false),
		"getTransferredTps":        rate(true),
		"getTransferedTps":         rate(true), // as 4.9 spells it
		"commitLogDiskRatio":       fmt.Sprintf("%.4f", 1-float64(free)/float64(total)),
		"commitLogMaxOffset":       strconv.FormatInt(b.state.End(), 10),
		"earliestMessageTimeStamp": strconv.FormatInt(cmp.Or(b.state.OldestTime(), b.now().UnixMilli()), 10),
	}
	for name, ofGroups := range map[string]bool{"msgPutTotal": false, "msgGetTotal": true} {
		total := b.rates.byDay(func(key groupTopic) bool { return (key.group != "") == ofGroups })
		table[name+"YesterdayMorning"] = strconv.FormatInt(total.atYesterday, 10)
		table[name+"TodayMorning"] = strconv.FormatInt(total.atToday, 10)
		table[name+"TodayNow"] = strconv.FormatInt(total.now, 10)
	}
	// There are no such pools or lock here, but mqadmin prints "null" for what is left out.
	for _, name := range []string{
		"sendThreadPoolQueueSize", "pullThreadPoolQueueSize", "ackThreadPoolQueueSize", "pageCacheLockTimeMills",
		"sendThreadPoolQueueHeadWaitTimeMills", "pullThreadPoolQueueHeadWaitTimeMills", "ackThreadPoolQueueHeadWaitTimeMills",
	} {
		table[name] = "0"
	}
	succeedWith(r.to, protocol.RuntimeTable{Table: table})
	return nil
}

// traffic answers with how many messages a topic has lately been sent, or a group been served of it.
func (b *Broker) traffic(r request) error {
	header := protocol.ReadHeader(r.Command)
	kind, key := header.Text("statsName"), groupTopic{topic: header.Text("statsKey")}
	switch kind {
	case protocol.TrafficSent:
	case protocol.TrafficServed:
		key.topic, key.group, _ = strings.Cut(key.topic, "@")
	default:
		return cmp.Or(header.Err(), protocol.Errorf(protocol.BadParameter,
			"only %s and %s are counted, not %.40q", protocol.TrafficSent, protocol.TrafficServed, kind))
	}
	return succeedUnless(header.Err(), r.to, b.rates.traffic(key, time.Now()))
}

// brokerConfig answers with the settings that are in force, as the text of a properties file.
func (b *Broker) brokerConfig(r request) error {
	var text bytes.Buffer
	if _, err := properties.LoadMap(b.config.Effective()).Write(&text, properties.UTF8); err != nil {
		return err
	}
	r.to.Reply(protocol.Success, "", text.Bytes())
	return nil
}
