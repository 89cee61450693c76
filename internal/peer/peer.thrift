// What the brokers of one group say to each other. "go generate" turns it into kitex_gen.
namespace go wire

// Every call begins by naming the group that its caller belongs to.
struct Caller {
    1: string cluster
    2: string brokerName
}

exception Refusal {
    1: string reason
    2: bool final // asking again will not help
}

service Peer {
    // Deliver hands over Raft messages, and returns without waiting for them to be dealt with.
    void Deliver(1: Caller caller, 2: list<binary> envelopes) throws (1: Refusal refusal)
    // Join asks for a place in the group, and is answered with the files to copy.
    binary Join(1: Caller caller, 2: binary application) throws (1: Refusal refusal)
    // Read returns a part of one of those files.
    binary Read(1: Caller caller, 2: string name, 3: i64 offset, 4: i32 size) throws (1: Refusal refusal)
}
