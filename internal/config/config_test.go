package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

const clean = `# 订单集群
brokerName=orders
listenPort=10921
namesrvAddr=127.0.0.1:9876;localhost:9877
storePathRootDir=/data/${x}
flushDiskType=ASYNC_FLUSH
transactionTimeOut=1500
sendMessageThreadPoolNums=16
`

func TestAFileAsPeopleSaveItReadsLikeACleanOne(t *testing.T) {
	want := defaultBroker()
	want.Name, want.NameServers, want.StoreDir = "orders", []string{"127.0.0.1:9876", "localhost:9877"}, "/data/${x}"
	want.Listener, want.AdvertisedHost = Listener{Host: loopback, Port: 10921}, loopback
	want.PeerListener, want.PeerHost = Listener{Host: loopback, Port: 10922}, loopback
	want.AsyncFlush, want.CheckAfter = true, 1500*time.Millisecond

	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	gbk, _ := simplifiedchinese.GBK.NewEncoder().String(clean)
	_, noComment, _ := strings.Cut(clean, "\n")
	for name, text := range map[string]string{
		"clean": clean, "UTF-16": utf16, "GBK": gbk, "byte-order mark": "\uFEFF" + noComment,
		"CRLF and spaces":    strings.NewReplacer("\n", " \t\r\n  ", "=", " = ").Replace(clean),
		"no last newline":    strings.TrimSpace(clean),
		"lower case":         strings.Replace(clean, "ASYNC_FLUSH", "async_flush", 1),
		"trailing semicolon": strings.Replace(clean, "9877", "9877;", 1),
		"empty value":        clean + "brokerIP1=\n",
	} {
		path := filepath.Join(t.TempDir(), "broker.conf")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		settings, err := ReadFile(path)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		got, unknown, err := LoadBroker(settings)
		if err != nil || !reflect.DeepEqual(got, want) || !reflect.DeepEqual(unknown, []string{"ignoring settings that EscrowMQ does not have: sendMessageThreadPoolNums"}) {
			t.Errorf("%s: got %+v, %v, %v", name, got, unknown, err)
		}
	}
}

func TestABadValueIsNamed(t *testing.T) {
	for key, value := range map[string]string{
		"listenPort": "109110", "flushDiskType": "FAST", "namesrvAddr": "localhost", "transactionCheckInterval": "30s",
		"autoCreateTopicEnable": "yes", "aclEnable": "true", "brokerName": "a b", "mappedFileSizeCommitLog": "1G",
		"messageDelayLevel": "1s 5", "fileReservedTime": "-1", "deleteWhen": "25", "retentionSchedule": "0 0 30 2 *",
	} {
		if _, _, err := LoadBroker(Settings{key: value}); err == nil || !strings.HasPrefix(err.Error(), key+"="+value+": ") {
			t.Errorf("%s=%s gave %v", key, value, err)
		}
	}
}

func TestOnlyLoopbackIsListenedOnUnasked(t *testing.T) {
	for _, settings := range []Settings{{"bindAddress": "0.0.0.0"}, {"bindAddress": "::"}, {"brokerIP1": "broker.example"}} {
		broker, _, err := LoadBroker(settings)
		if err == nil {
			_, err = broker.Listener.Resolve()
		}
		if err == nil || !strings.Contains(err.Error(), "allowAnonymous=true") {
			t.Errorf("%v gave %v", settings, err)
		}
	}
}
