package compat

import (
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
)

func TestJavaDelayLevelsAndTimers(t *testing.T) {
	inEachJava(t, func(t *testing.T, s *javaScene) {
		const delay = 3 * time.Second
		inbox, p, start := s.javaConsumer(s.group), s.javaProducer(), time.Now()
		s.javaSend(p, s.message("level").With(message.PropertyDelayLevel, 5))
		s.javaSend(p, s.message("seconds").With(message.PropertyDelaySeconds, delay.Seconds()))
		s.javaSend(p, s.message("milliseconds").After(delay))
		s.javaSend(p, s.message("moment").With(message.PropertyDeliverAt, start.Add(delay).UnixMilli()))

		inbox.wantBodies("level", "seconds", "milliseconds", "moment")
		for _, got := range inbox.all() {
			wait := delay
			if got.Body == "level" {
				wait = levelDelay(t, delayLevels, 5)
			} else if onRocketMQ {
				wait -= time.Second // It rounds timers down.
			}
			wantNoSooner(t, got.Body, time.UnixMilli(got.ArrivedAt), start, wait)
			want(t, "the topic", got.Topic, s.topic)
		}
	})
}

func TestJavaRecallsATimer(t *testing.T) {
	s := inJava(t, java5)
	const window = 3 * cancelWindow
	p := s.javaProducer()
	recalled := s.javaSend(p, s.message("recalled").After(window))
	want(t, "the id recalled", javaGet[string](p, "recallMessage", s.topic, recalled.RecallHandle), recalled.MsgID)
	kept := s.javaSend(p, s.message("kept").After(window+time.Second))

	s.client.AwaitLength(s.topic, 1)
	s.wantQueue("kept")
	p.wantThrown("CODE: 604", "recallMessage", s.topic, kept.RecallHandle)
}
