package compat

import (
	"testing"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/java"
	"github.com/escrowmq/escrowmq/test/rig"
)

func (s *javaScene) signer(as auth.Credentials) javaObject {
	return s.construct(java.SigningHook, s.construct(java.Credentials, as.AccessKey, as.SecretKey, "a token"))
}

func TestJavaClientsSignTheirRequestsOverTLS(t *testing.T) {
	needJava(t)
	t.Parallel()
	for _, shared := range []*sharedJVM{java4, java5, java4Binary, java5Binary} {
		t.Run(shared.name, func(t *testing.T) {
			testJavaSigning(t, withJava(withAccounts(t, rig.Certificates(t).Settings().With(rig.Settings{"tls.server.mode": "permissive"})), shared))
		})
	}
}

func testJavaSigning(t *testing.T, s *javaScene) {
	hook, encrypted := s.signer(tenant), javaSettings{"UseTLS": true}
	p := s.startProducer(s.construct(java.Producer, s.group, hook), encrypted)
	sent := s.javaSend(p, s.message("plain").With("price", "十€").With(javaFailures, 1).With("KEYS", "order-1"))
	transactions := s.startProducer(s.construct(java.TransactionProducer, s.group+"-tx", hook), encrypted,
		javaSettings{"TransactionListener": s.construct("driver.Outcomes")})
	s.javaTransact(transactions, s.message("committed"), javaCommit, javaUnknown)
	s.javaTransact(transactions, s.message("checked"), javaUnknown, javaCommit)

	for _, how := range []string{javaConcurrently, javaOrderly} {
		strategy := s.construct(java.PushConsumer).keep("getAllocateMessageQueueStrategy")
		s.listen(s.construct(java.PushConsumer, s.group+how, hook, strategy), how, "*", encrypted).wantBodies("plain", "plain", "committed", "checked")
	}
	want(t, "the retries that the broker made", s.client.MaxOffset(protocol.RetryPrefix+s.group+javaConcurrently, 0), 1)
	for _, id := range []string{sent.MsgID, sent.OffsetMsgID} {
		want(t, "what an id finds", javaGet[java.Delivery](p, "viewMessage", s.topic, id).Body, "plain")
	}

	stranger := s.construct(java.Producer, s.group, s.signer(auth.Credentials{AccessKey: tenant.AccessKey, SecretKey: "not the secret"}))
	s.startProducer(stranger, encrypted).wantThrown("is wrong", "send", s.message("forged"))
}

func TestJavaOrderlyTenantInANamespaceGetsPastAPoisonMessage(t *testing.T) {
	needJava(t)
	s := withJava(withAccounts(t, nil), java5)
	s.topic = tenant.AccessKey + "%orders"
	s.client.Send(s.message("poison").With(javaFailures, 1000))
	s.client.Send(s.message("next"))
	s.topic = "orders"
	consumer := s.construct(java.PushConsumer, "billing", s.signer(tenant), s.construct(java.PushConsumer).keep("getAllocateMessageQueueStrategy"))
	settings := javaSettings{"Namespace": tenant.AccessKey, "MaxReconsumeTimes": 1, "SuspendCurrentQueueTimeMillis": 100}
	s.listen(consumer, javaOrderly, "*", settings).wantSequence("poison", "poison", "next")
	want(t, "the dead letters", s.client.MaxOffset(protocol.DeadLetterPrefix+tenant.AccessKey+"%billing", 0), 1)
}
