package auth

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
)

// asRocketMQHasIt is a file as people save one: a byte-order mark, CRLF, comments, empty values and a number for a secret.
const asRocketMQHasIt = "\ufeff# 账户\r\nglobalWhiteRemoteAddresses:\r\n\r\naccounts:\r\n" +
	"  - accessKey: shop\r\n    secretKey: 12345678\r\n    whiteRemoteAddress:\r\n    admin: false\r\n" +
	"    defaultTopicPerm: SUB\r\n    topicPerms:\r\n      - orders=PUB|SUB\r\n      - order*=DENY\r\n      - orders-eu* = PUB\r\n" +
	"      - '%DLQ%billing=DENY'\r\n      - '%DLQ%watched*=SUB'\r\n    groupPerms:\r\n      - billing=SUB\r\n"

func compiled(t *testing.T, text string, old *roster) *roster {
	t.Helper()
	f, err := ParseFile([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	r, err := f.compile(old)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestTheMostSpecificGrantCounts(t *testing.T) {
	shop := compiled(t, asRocketMQHasIt, nil).accounts["shop"]
	for topic, want := range map[string]Right{
		"orders": AnyRight, "orders-us": 0, "orders-eu-1": Publish, "other": Subscribe, "%RETRY%billing": AnyRight, "%DLQ%other": 0,
		"%DLQ%billing": 0, "%DLQ%watched-1": Subscribe,
	} {
		for _, right := range []Right{Publish, Subscribe} {
			if got := shop.HasTopic(topic, right); got != (want&right != 0) {
				t.Errorf("may %s %s: %v", right.verb(), topic, got)
			}
		}
	}
}

func TestANewSecretEndsTheOldAccount(t *testing.T) {
	first := compiled(t, asRocketMQHasIt, nil)
	shop := first.accounts["shop"]
	second := compiled(t, strings.Replace(asRocketMQHasIt, "admin: false", "admin: true", 1), first)
	if !shop.IsAdmin() {
		t.Error("the account did not get its new rights")
	}
	if compiled(t, strings.Replace(asRocketMQHasIt, "12345678", "87654321", 1), second); shop.HasTopic("other", Subscribe) {
		t.Error("whoever signed with the old secret still has rights")
	}
}

func TestABadFileIsRefusedWithItsCauseAndWithoutItsSecrets(t *testing.T) {
	const account = "accounts:\n- accessKey: a\n  secretKey: hunter2hunter2\n"
	for text, cause := range map[string]string{
		account + "  topicPerm: [x=DENY]\n":        "topicPerm",
		account + "  topicPerms: [x=WRITE]\n":      "WRITE",
		account + "  topicPerms: [x]\n":            "then =",
		account + "  admin: hunter2\n":             "line 4",
		account + "  whiteRemoteAddress: 10.1.*\n": "10.1.*",
		account + account[len("accounts:\n"):]:     "twice",
		account + "clusterSecret: hunter2\n":       "at least 16",
		"accounts:\n- secretKey: *hunter2\n":       "unknown",
		"accounts:\n- accessKey: a\n":              "at least 7",
	} {
		if _, err := ParseFile([]byte(text)); !strings.Contains(fmt.Sprint(err), cause) || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%q gave %v, want %q", text, err, cause)
		}
	}
}

func TestWhiteLists(t *testing.T) {
	list, err := parseAddresses("10.1.*.*, 10.2.0.{3,4}", "10.3.0.1-50;::1", "10.4.0.0/24")
	if err != nil {
		t.Fatal(err)
	}
	for address, want := range map[string]bool{
		"10.1.9.9": true, "::ffff:10.1.0.1": true, "10.2.0.4": true, "10.3.0.50": true, "::1": true, "10.4.0.7": true,
		"10.11.0.1": false, "10.2.0.5": false, "10.3.0.51": false, "10.4.1.7": false, "::2": false,
	} {
		if got := list.has(netip.MustParseAddr(address)); got != want {
			t.Errorf("%s is listed: %v", address, got)
		}
	}
}

func TestAPatternThatStraddlesALineIsRefused(t *testing.T) {
	for line, isRefused := range map[string]bool{"hr*=DENY": true, "*=PUB": false, "hr-prod=PUB": false, "*-eu-prod=PUB": false, "*-test=PUB": false} {
		e := Entry{Topics: []string{line}}
		if err := e.Take(Grant{Publish: []string{"*-prod"}}); (err != nil) != isRefused {
			t.Errorf("beside %s: %v", line, err)
		}
	}
}
