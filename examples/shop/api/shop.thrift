// What callers can ask of the shop's two services. "go generate" turns it into kitex_gen.
namespace go shop

// A Refusal is final. After any other error, repeat the call with the same requestId.
exception Refusal {
    1: string reason
}

struct PlaceRequest {
    1: string requestId // of the caller's choosing, and at most 64 bytes
    2: i64 account
    3: i64 cents
    4: i32 payWithinMillis // 0 means 30 minutes
}

struct Order {
    1: i64 id
    2: i64 account
    3: i64 cents
    4: string state // unpaid, paid, or cancelled as declined or expired
}

service Orders {
    // Place creates one order for each requestId, and returns it as it is now.
    Order Place(1: PlaceRequest request) throws (1: Refusal refusal)
    Order Get(1: i64 id) throws (1: Refusal refusal)
}

service Payments {
    // Deposit adds to an account, which it opens if need be, once for each requestId.
    void Deposit(1: string requestId, 2: i64 account, 3: i64 cents) throws (1: Refusal refusal)
    // Balance is in cents, and 0 for an account that has never had any.
    i64 Balance(1: i64 account)
}
