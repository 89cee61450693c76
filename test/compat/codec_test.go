package compat

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// javaCodec is a way of compressing that Java's client has and Go's lacks.
type javaCodec struct {
	flag   message.SysFlag
	writer func(io.Writer) (io.WriteCloser, error)
}

var javaCodecs = map[string]javaCodec{
	"LZ4":  {message.LZ4, func(w io.Writer) (io.WriteCloser, error) { return lz4.NewWriter(w), nil }},
	"zstd": {message.Zstd, func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w) }},
}

func (s *scene) compressed(codec javaCodec, body string) wire.Message {
	s.t.Helper()
	var packed bytes.Buffer
	w, err := codec.writer(&packed)
	rig.Must(s.t, err)
	_, err = io.WriteString(w, body)
	rig.Must(s.t, err)
	rig.Must(s.t, w.Close())
	m := s.message(packed.String())
	m.SysFlag = message.Compressed | codec.flag
	return m
}

func eachJavaCodec(t *testing.T, test func(*testing.T, javaCodec)) {
	t.Parallel()
	for name, codec := range javaCodecs {
		t.Run(name, func(t *testing.T) { test(t, codec) })
	}
}

func TestGoConsumerGetsBodiesOfJavasCodecs(t *testing.T) {
	eachJavaCodec(t, func(t *testing.T, codec javaCodec) {
		failsOnRocketMQ(t, "the Go client hands over the compressed bytes")
		s := onQuickCluster(t)
		s.createRetryTopic()
		ordinary, half := strings.Repeat("ordinary ", 10_000), strings.Repeat("half ", 10_000)
		s.client.Send(s.compressed(codec, ordinary))
		s.client.Do(s.client.SendHalf(s.compressed(codec, half)).Commit())
		s.wantConsumed(s.subscribe(s.group, stock.Subscription{Fails: failsOnce}), ordinary, ordinary, half, half)
	})
}

func TestOtherConsumersGetCompressedBodiesAsTheyWereSent(t *testing.T) {
	eachJavaCodec(t, func(t *testing.T, codec javaCodec) {
		s := onAnyCluster(t)
		sent := s.compressed(codec, strings.Repeat("order ", 10_000))
		s.client.Send(sent)
		s.wantQueue(sent.Body)
		want(t, "the flags", s.client.Contents(s.topic)[0].SysFlag, sent.SysFlag)
	})
}

func TestBodyThatCannotBeUnpackedHoldsUpNobody(t *testing.T) {
	eachJavaCodec(t, func(t *testing.T, codec javaCodec) {
		s := onAnyCluster(t)
		mislabelled := s.compressed(codec, "")
		mislabelled.Body = "not compressed at all"
		s.client.Send(mislabelled)
		s.fill("next")
		s.wantConsumed(s.consumer(s.group, "*"), mislabelled.Body, "next")
	})
}
