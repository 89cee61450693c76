package compat

import (
	"slices"
	"testing"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/test/java"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// In 4.9 only a setting of the whole JVM changes the codec.
var (
	java4LZ4  = &sharedJVM{classPath: java.Client4, options: []string{"-Drocketmq.message.compressType=LZ4"}}
	java4Zstd = &sharedJVM{classPath: java.Client4, options: []string{"-Drocketmq.message.compressType=ZSTD"}}
)

// sendCompressed sends a long message with each codec of each release, and returns the bodies.
func (s *javaScene) sendCompressed() (bodies []string) {
	s.t.Helper()
	send := func(producer javaObject, label string) {
		bodies = append(bodies, label+javaLongBody)
		s.javaSend(producer, s.message(label+javaLongBody))
	}
	for _, codec := range []string{"ZLIB", "LZ4", "ZSTD"} {
		send(withJava(s.scene, java5).javaProducer(javaSettings{"CompressType": codec}), "5.5 "+codec)
	}
	send(withJava(s.scene, java4LZ4).javaProducer(), "4.9 LZ4")
	send(withJava(s.scene, java4Zstd).javaProducer(), "4.9 ZSTD")

	s.client.AwaitLength(s.topic, int64(len(bodies)))
	var codecs []message.SysFlag
	for _, m := range s.client.Read(wire.Pull{Topic: s.topic}) {
		codecs = append(codecs, m.SysFlag&message.CodecMask)
	}
	want(s.t, "the number of messages served in another codec than the one before", len(slices.Compact(codecs)), len(bodies))
	return bodies
}

func TestJavaCompressedBodiesReachJava(t *testing.T) {
	inEachJava(t, func(_ *testing.T, s *javaScene) { s.javaConsumer(s.group).wantSequence(s.sendCompressed()...) })
}

func TestJavaCompressedBodiesReachGo(t *testing.T) {
	failsOnRocketMQ(t, "it serves LZ4 and zstd as they are, and the Go client hands those bytes to the application")
	s := inJava(t, java5)
	s.wantConsumed(s.consumer(s.group, "*"), s.sendCompressed()...)
}

// The setter of 4.9 changes the codec in a message's flags, and leaves its body in zlib, which Go reads whatever the flags.
func TestJavaMislabelledBodyReachesGo(t *testing.T) {
	s := inJava(t, java4)
	p := s.javaProducer()
	for _, codec := range []string{"LZ4", "ZSTD"} {
		p.keep("getDefaultMQProducerImpl").do("setCompressType", codec)
		s.javaSend(p, s.message(javaLongBody))
	}
	s.wantConsumed(s.consumer(s.group, "*"), javaLongBody, javaLongBody)
}
