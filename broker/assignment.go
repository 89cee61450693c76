package broker

import (
	"cmp"
	"context"
	"slices"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
)

// setConsumeMode says whether those of a group that ask for their assignments are to pull a topic or to pop it.
func (b *Broker) setConsumeMode(r request) error {
	var body protocol.ModeBody
	err := r.decode(&body)
	switch err = cmp.Or(err, protocol.CheckConsumerGroup(body.Group), protocol.CheckTopicName(body.Topic)); {
	case err != nil:
		return err
	case body.Mode != protocol.ModePop && body.Mode != protocol.ModePull:
		return protocol.Errorf(protocol.BadParameter, "the mode is %.40q, but must be PULL or POP", body.Mode)
	case isRetryTopic(body.Topic):
		return protocol.Errorf(protocol.NoPermission, "a retry topic is always pulled")
	}
	defer b.askToRebalance(body.Group)
	return b.writeAndAnswer(r, &record.ConsumeMode{Group: body.Group, Topic: body.Topic, Pop: body.Mode == protocol.ModePop})
}

// assign tells a consumer what to read of a topic, on every broker group. After a refusal it keeps what it has.
func (b *Broker) assign(r request) error {
	var query protocol.AssignmentQuery
	if err := r.decode(&query); err != nil {
		return err
	}
	if err := r.account.CheckReader(query.Group, query.Topic); err != nil {
		return err
	}
	to := r.to
	b.onceSettled(func() {
		go func() {
			route, err := b.registrar.LookUp(context.Background(), query.Topic)
			var assigned []protocol.Assigned
			if err == nil {
				assigned, err = b.shareOf(query, route)
			}
			if err != nil {
				protocol.Refuse(to, err)
			} else {
				succeedWith(to, protocol.Assignments{Assigned: assigned})
			}
		}()
	})
	return nil
}

func (b *Broker) shareOf(query protocol.AssignmentQuery, route protocol.Route) ([]protocol.Assigned, error) {
	pops, told := b.state.Mode(query.Group, query.Topic)
	pops = (pops || !told && b.config.PopByDefault) && !isRetryTopic(query.Topic) && query.Model != protocol.Broadcasting

	all := []protocol.Assigned{}
	for _, share := range route.Queues {
		ref := protocol.QueueRef{BrokerName: share.BrokerName, Topic: query.Topic}
		switch {
		case share.Perm&protocol.PermRead == 0:
		case pops:
			ref.ID = protocol.AnyQueue
			all = append(all, protocol.Assigned{Queue: ref, Mode: protocol.ModePop})
		default:
			for ref.ID = range share.ReadQueues {
				all = append(all, protocol.Assigned{Queue: ref, Mode: protocol.ModePull})
			}
		}
	}
	if pops || query.Model == protocol.Broadcasting {
		return all, nil
	}

	ids := b.sessions.Group(query.Group).ClientIDs()
	place, isMember := slices.BinarySearch(ids, query.ClientID)
	switch {
	case !isMember:
		return nil, protocol.Errorf(protocol.SystemError, "no heartbeat has made %.200q a member of %.200q", query.ClientID, query.Group)
	case query.Strategy == "AVG": // The same shares as members that work them out for themselves get.
		start := func(place int) int { return place*(len(all)/len(ids)) + min(place, len(all)%len(ids)) }
		return all[start(place):start(place+1)], nil
	case query.Strategy == "AVG_BY_CIRCLE":
		own := all[:0]
		for i := place; i < len(all); i += len(ids) {
			own = append(own, all[i])
		}
		return own, nil
	default:
		return nil, protocol.Errorf(protocol.BadParameter, "the broker shares queues out by AVG or AVG_BY_CIRCLE, not by %.40q", query.Strategy)
	}
}
