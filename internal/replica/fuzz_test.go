package replica

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/escrowmq/escrowmq/test/fuzzing"
)

func FuzzPeerMessages(f *testing.F) {
	must := func(data []byte, err error) []byte {
		if err != nil {
			f.Fatal(err)
		}
		return data
	}
	member := Member{ID: 1 << 60, BrokerID: 1, Address: "127.0.0.1:10911", PeerAddress: "127.0.0.1:10912"}
	members := Membership{Group: "g", Members: []Member{member.as(true)}, Forks: []Fork{{Epoch: 1, Position: 2}}}
	var envelopes [][]byte
	for _, m := range []*raftpb.Message{
		nil,
		{Type: raftpb.MsgApp.Enum(), Term: new(uint64(2)), Entries: []*raftpb.Entry{{Index: new(uint64(3)), Data: []byte("batch")}}},
		{Type: raftpb.MsgSnap.Enum(), Snapshot: &raftpb.Snapshot{Metadata: &raftpb.SnapshotMetadata{ConfState: &raftpb.ConfState{Voters: []uint64{1}}}}},
		nested(2),
	} {
		e := Envelope{Group: "g", Epoch: 1, Version: 2, From: member, To: 3, Notice: TooFarBehind, Message: m}
		envelopes = append(envelopes, must(e.Encode()))
	}
	fuzzing.Parsers(f,
		fuzzing.Parser{Check: checkEnvelope, Seeds: envelopes},
		fuzzing.Parser{Check: checkMembership, Seeds: [][]byte{must(proto.Marshal(members.change()))}},
		fuzzing.Parser{Check: checkApplication, Seeds: [][]byte{must(json.Marshal(Application{Member: member, Group: "g", Epoch: 1, Lacks: 2}))}},
	)
}

func nested(depth int) (m *raftpb.Message) {
	for range depth {
		outer := &raftpb.Message{}
		if m != nil {
			outer.Responses = []*raftpb.Message{m}
		}
		m = outer
	}
	return m
}

func TestAnEnvelopeCannotNestMessagesDeeply(t *testing.T) {
	data, err := (&Envelope{Message: nested(1000)}).Encode()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := DecodeEnvelope(data); err == nil {
		t.Error("it is taken")
	}
}

func checkEnvelope(t *testing.T, data []byte) {
	var (
		e   Envelope
		err error
	)
	if fuzzing.InProportion(t, len(data), func() { e, err = DecodeEnvelope(data) }); err != nil {
		return
	}
	encoded, err := e.Encode()
	if err != nil {
		t.Fatal(err)
	}
	again, err := DecodeEnvelope(encoded)
	sameMessage := proto.Equal(again.Message, e.Message)
	if again.Message = e.Message; err != nil || again != e || !sameMessage {
		t.Fatalf("%+v comes back as %+v, %v", e, again, err)
	}
}

func checkMembership(t *testing.T, data []byte) {
	var (
		members Membership
		err     error
	)
	if fuzzing.InProportion(t, len(data), func() { members, err = DecodeMembership(data) }); err == nil {
		if next := throughTheLog(t, members); next.Version != members.Version+1 || !bytes.Equal(next.encode(), members.change().GetContext()) {
			t.Fatalf("%+v comes back as %+v", members, next)
		}
	}
}

// checkApplication follows an applicant into the membership, as Admit would put it there.
func checkApplication(t *testing.T, data []byte) {
	var (
		a   Application
		err error
	)
	if fuzzing.InProportion(t, len(data), func() { err = json.Unmarshal(data, &a) }); err != nil {
		return
	}
	members := Membership{Members: []Member{{ID: 1, Voter: true}}}.with(a.Member.as(false))
	if got := throughTheLog(t, members); !reflect.DeepEqual(got.Members, members.Members) {
		t.Fatalf("%+v comes back as %+v", members, got)
	}
}

func throughTheLog(t *testing.T, members Membership) Membership {
	entry, err := proto.Marshal(members.change())
	if err == nil {
		members, err = DecodeMembership(entry)
	}
	if err != nil {
		t.Fatal(err)
	}
	return members
}
