package compat

import (
	"testing"

	"github.com/escrowmq/escrowmq/test/java"
)

func (s *javaScene) bySQL(expression string) javaObject {
	s.t.Helper()
	return s.class(java.MessageSelector).keep("bySql", expression)
}

func TestJavaConsumerGetsItsTags(t *testing.T) {
	inEachJava(t, func(_ *testing.T, s *javaScene) {
		s.fillTagged("paid", "shipped", "", "Paid", "已退")
		s.listen(s.construct(java.PushConsumer, s.group), javaConcurrently, "paid || 已退").wantSequence("[paid]", "[已退]")
	})
}

func TestJavaConsumerGetsWhatSQLSelects(t *testing.T) {
	inEachJava(t, func(_ *testing.T, s *javaScene) {
		s.fillOrders()
		s.javaSend(s.javaProducer(), s.message("last").With("amount", 2000))
		selector := s.bySQL("amount > 100 AND (region IS NULL OR region IN ('华东', 'eu-north'))")
		s.listen(s.construct(java.PushConsumer, s.group), javaConcurrently, selector).wantSequence("large", "last")
	})
}

func TestJavaConsumerWithBadSQLDoesNotStart(t *testing.T) {
	inEachJava(t, func(t *testing.T, s *javaScene) {
		// A consumer that is slow to get its route skips the check, so this one shares that of a producer.
		p := s.javaProducer()
		s.javaSend(p, s.message("order"))
		consumer := s.configure(s.construct(java.PushConsumer, s.group), javaSettings{"InstanceName": javaGet[string](p, "getInstanceName")})
		consumer.do("subscribe", s.topic, s.bySQL("amount >"))
		s.construct("driver.Inbox").do(javaConcurrently, consumer)
		t.Cleanup(func() { consumer.do("shutdown") })
		consumer.wantThrown("CODE: 23", "start")
	})
}
