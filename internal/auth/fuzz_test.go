package auth

import (
	"net/netip"
	"testing"
)

func FuzzAccounts(f *testing.F) {
	f.Add(asRocketMQHasIt, "orders")
	f.Add("globalWhiteRemoteAddresses: ['10.1.{2,3}.1-9', '::1/64']\naccounts:\n- {accessKey: a, secretKey: abcdefg, topicPerms: ['a*b*=PUB']}", "%DLQ%a")
	f.Fuzz(func(t *testing.T, text, topic string) {
		file, err := ParseFile([]byte(text))
		if err != nil {
			return
		}
		r := compiled(t, text, nil)
		r.trusted.has(netip.MustParseAddr("10.1.2.3"))
		for _, e := range file.Accounts {
			isGivenNothing := !e.Admin && len(e.Topics)+len(e.Groups) == 0 && e.DefaultTopics+e.DefaultGroups == ""
			if r.accounts[e.AccessKey].HasTopic(topic, AnyRight) && isGivenNothing {
				t.Errorf("%q may use %q", e.AccessKey, topic)
			}
		}
	})
}
