package auth

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

const stockFile = `# Ask the payments team before changing this.
globalWhiteRemoteAddresses:
- 10.10.103.*
accounts:
# the shop
- accessKey: shop
  secretKey: 12345678 # since March
  whiteRemoteAddress:
  admin: false
  defaultTopicPerm: DENY
  topicPerms:
  - orders=PUB # checkout
  - audit=DENY
dataVersion:
- counter: 3
`

func TestEditingChangesNothingElse(t *testing.T) {
	want := strings.NewReplacer("12345678", `"87654321"`, "orders=PUB", "orders=PUB|SUB", "dataVersion",
		"  - RMQ_SYS_TRACE_TOPIC=PUB\n- accessKey: ops\n  secretKey: very-secret\n  admin: true\ndataVersion").Replace(stockFile)
	for _, dress := range []func(string) string{
		func(text string) string { return text },
		func(text string) string { return byteOrderMark + strings.ReplaceAll(text, "\n", "\r\n") },
	} {
		got, err := EditFile([]byte(dress(stockFile)), func(f *File) error {
			f.Accounts = append(f.Accounts, Entry{AccessKey: "ops", SecretKey: "very-secret", Admin: true})
			f.Find("shop").SecretKey = "87654321"
			return f.Find("shop").Give(Grant{Subscribe: []string{"orders"}})
		})
		if err != nil || string(got) != dress(want) {
			t.Errorf("got %v and:\n%s", err, got)
		}
	}
}

func TestEditingFilesWithoutAccounts(t *testing.T) {
	for _, text := range []string{"# mine", "# mine\naccounts:\n", "accounts: [] # mine\n", "accounts: # mine\n", "# mine\nglobalWhiteRemoteAddresses:\n"} {
		got, err := EditFile([]byte(text), func(f *File) error {
			f.Accounts = append(f.Accounts, Entry{AccessKey: "true", SecretKey: NewSecret()})
			return nil
		})
		if err != nil || !strings.Contains(string(got), "# mine") || !strings.Contains(string(got), `- accessKey: "true"`) {
			t.Errorf("%q gave %v and:\n%s", text, err, got)
		}
	}
}

func TestEditingLeavesSharedRightsAlone(t *testing.T) {
	const text = "accounts:\n- {accessKey: a, secretKey: secret-a, groupPerms: &both [g=SUB]}\n- {accessKey: b, secretKey: secret-b, groupPerms: *both}\n"
	for name, want := range map[string]error{"a": errShared, "b": nil} {
		if _, err := EditFile([]byte(text), func(f *File) error { return f.Find(name).Give(Grant{Groups: []string{"h"}}) }); !errors.Is(err, want) {
			t.Errorf("changing %s gave %v", name, err)
		}
	}
}

func TestGivingAndTakingMindPatterns(t *testing.T) {
	const noTraces = "RMQ_SYS_TRACE_TOPIC=DENY "
	for _, c := range []struct {
		change     func(*Entry, Grant) error
		had, name  string
		wantedThen string
	}{
		{(*Entry).Give, "*=PUB", "orders", "*=PUB orders=PUB|SUB"},
		{(*Entry).Give, "orders=PUB order-keys=DENY", "order*", "orders=PUB|SUB order-keys=DENY order*=SUB"},
		{(*Entry).Give, "orders=DENY", "orders", "orders=SUB"},
		{(*Entry).Take, "*=SUB", "orders", "*=SUB orders=DENY"},
		{(*Entry).Take, "orders=PUB|SUB refunds=SUB", "*", "orders=PUB refunds=DENY *=DENY"},
	} {
		e := Entry{Topics: strings.Fields(noTraces + c.had)}
		if err := c.change(&e, Grant{Subscribe: []string{c.name}}); err != nil || !slices.Equal(e.Topics, strings.Fields(noTraces+c.wantedThen)) {
			t.Errorf("%s and %s gave %v, %v", c.had, c.name, e.Topics, err)
		}
	}
}
