package compat

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

var (
	javaBroadcasting     = javaSettings{"MessageModel": "BROADCASTING"}
	javaAssignedByBroker = javaSettings{"ClientRebalance": false}
)

// wantEvenShares sends rounds of a message to each queue, until two consumers have each had half of one round.
func (s *javaScene) wantEvenShares(queues int, a, b javaInbox) {
	s.t.Helper()
	var rounds [][]string
	rig.Eventually(s.t, func() error {
		rounds = append(rounds, s.fillQueues(fmt.Sprint("round-", len(rounds)), queues))
		ofA, ofB := javaBodies(a.all()), javaBodies(b.all())
		for _, round := range rounds {
			onlyTo := func(these, others []string) int {
				return len(slices.DeleteFunc(slices.Clone(round), func(body string) bool {
					return !slices.Contains(these, body) || slices.Contains(others, body)
				}))
			}
			if onlyTo(ofA, ofB) == queues/2 && onlyTo(ofB, ofA) == queues/2 {
				return nil
			}
		}
		return fmt.Errorf("of %d rounds none was shared evenly: the consumers got %d and %d messages", len(rounds), len(ofA), len(ofB))
	})
}

func TestJavaConsumersShareQueues(t *testing.T) {
	inEachJava(t, func(_ *testing.T, s *javaScene) {
		s.topic = s.newTopic(4)
		s.wantEvenShares(4, s.javaConsumer(s.group), s.javaConsumer(s.group))
	})
}

func TestJavaBrokerAssignsQueuesToPull(t *testing.T) {
	s := inJava(t, java5)
	s.topic = s.newTopic(4)
	s.wantEvenShares(4, s.javaConsumer(s.group, javaAssignedByBroker), s.javaConsumer(s.group, javaAssignedByBroker))
}

func TestJavaBroadcastReachesEveryMember(t *testing.T) {
	inEachJava(t, func(_ *testing.T, s *javaScene) {
		s.topic = s.newTopic(4)
		before := s.fillQueues("before", 4)
		a, b := s.javaConsumer(s.group, javaBroadcasting), s.javaConsumer(s.group, javaBroadcasting)
		all := append(s.fillQueues("after", 4), before...)
		a.wantBodies(all...)
		b.wantBodies(all...)
	})
}

func TestJavaGroupGoesOnWhereItStopped(t *testing.T) {
	inEachJava(t, func(_ *testing.T, s *javaScene) {
		s.fill("first", "second")
		inbox := s.javaConsumer(s.group)
		inbox.wantSequence("first", "second")
		s.awaitGroupOffset(2)
		inbox.do("shutdown")

		s.fill("third")
		s.javaConsumer(s.group).wantSequence("third")
	})
}

var javaFromLast = javaSettings{"ConsumeFromWhere": "CONSUME_FROM_LAST_OFFSET"}

func TestJavaNewGroupFromLastReadsAllOfAYoungQueue(t *testing.T) {
	inEachJava(t, func(_ *testing.T, s *javaScene) {
		s.fill("before")
		s.javaConsumer(s.group, javaFromLast).wantSequence("before")
	})
}

func TestJavaNewGroupsInAQueueThatRetentionHasCut(t *testing.T) {
	needJava(t)
	t.Parallel()
	for _, shared := range []*sharedJVM{java4, java5} {
		t.Run(shared.name, func(t *testing.T) {
			s := withJava(onQuickRetention(t, nil), shared)
			holder := newName("group")
			bodies := s.fillBacklog(holder)
			s.client.Do(wire.WriteOffset(holder, s.topic, 0, backlog/2))
			s.client.AwaitDeleted(s.topic, 1)

			got := s.javaConsumer(newName("group")).await(backlog / 2)
			want(t, "whether from first starts within what is left", got[0].Offset > 0 && got[0].Offset <= backlog/2, true)
			want(t, "its first message", got[0].Body, bodies[got[0].Offset])

			fromLast := s.javaConsumer(s.group, javaFromLast)
			rig.Eventually(t, func() error {
				s.fill("new")
				return atLeast("deliveries", len(fromLast.all()), 1)
			})
			want(t, "the first message from last", fromLast.all()[0].Body, "new")
		})
	}
}

func TestJavaNewGroupStartsAtItsTime(t *testing.T) {
	failsOnRocketMQ(t, "it starts every new group at the beginning of a young queue")
	inEachJava(t, func(_ *testing.T, s *javaScene) {
		s.fill("before")
		moment := s.nextWhole(time.Second)
		s.fill("after")
		s.javaConsumer(s.group, javaSettings{
			"ConsumeFromWhere": "CONSUME_FROM_TIMESTAMP", "ConsumeTimestamp": moment.UTC().Format("20060102150405"),
		}).wantSequence("after")
	})
}

func TestJavaGroupIsPausedAndResumed(t *testing.T) {
	inEachJava(t, func(t *testing.T, s *javaScene) {
		s.fill("before")
		admin, inbox := s.javaAdmin(), s.javaConsumer(s.group)
		inbox.wantSequence("before")

		s.configureGroup(admin, javaFields{"consumeEnable": false})
		s.fill("during")
		want(t, "the code for a pull", s.client.Pull(wire.Pull{Topic: s.topic, Group: s.group, Filter: "*"}).Code, protocol.NoPermission)
		s.javaConsumer(newName("group")).wantSequence("before", "during")
		s.letTimePass(2 * time.Second)
		inbox.wantSequence("before")

		s.configureGroup(admin, javaFields{"consumeEnable": true})
		inbox.wantSequence("before", "during")
	})
}
