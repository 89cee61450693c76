package config

import (
	"maps"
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

func read(t *testing.T, text string) Settings {
	t.Helper()
	path := filepath.Join(t.TempDir(), "broker.conf")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	settings, err := ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return settings
}

func TestAFileAsPeopleSaveItReadsLikeACleanOne(t *testing.T) {
	want := defaultBroker()
	want.Name, want.NameServers, want.StoreDir = "orders", []string{"127.0.0.1:9876", "localhost:9877"}, "/data/${x}"
	want.Listener, want.AdvertisedHost = Listener{Host: loopback, Port: 10921}, loopback
	want.PeerListener, want.PeerHost = Listener{Host: loopback, Port: 10922}, loopback
	want.Web = Web{Listener: Listener{Host: loopback, Port: BrokerHTTPPort}, Hosts: []string{loopback}}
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
		"continued line":     strings.Replace(clean, ";", ";\\\r\n  ", 1),
		"empty value":        clean + "brokerIP1=\n",
	} {
		got, warnings, err := LoadBroker(read(t, text))
		if err != nil || !reflect.DeepEqual(got, want) || !reflect.DeepEqual(warnings, []string{"ignoring settings that only concern RocketMQ's internals: sendMessageThreadPoolNums"}) {
			t.Errorf("%s: got %+v, %v, %v", name, got, warnings, err)
		}
	}
}

func TestABadValueIsNamed(t *testing.T) {
	for key, value := range map[string]string{
		"listenPort": "109110", "flushDiskType": "FAST", "namesrvAddr": "localhost", "transactionCheckInterval": "30s",
		"autoCreateTopicEnable": "yes", "aclEnable": "on", "brokerName": "a b", "mappedFileSizeCommitLog": "1G",
		"messageDelayLevel": "1s 5", "fileReservedTime": "-1", "deleteWhen": "25", "retentionSchedule": "0 0 30 2 *",
		"brokerIP1": "0.0.0.0", "brokerIP2": "${POD_IP}", "bindAddress": "127.0.0.1:10911", "advertisedPort": "0", "httpPort": "none",
		"storePathRootDir": "/data # the big disk", "storePathCommitLog": "~/commitlog", "brokerRole": "SLAVE", "totalReplicas": "two",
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

func TestAdvertisedAddresses(t *testing.T) {
	for want, settings := range map[[2]string]Settings{
		{"127.0.0.1:10911", "127.0.0.1:10912"}:   nil,
		{"mq.example:31911", "mq.example:10912"}: {"brokerIP1": "mq.example", "advertisedPort": "31911", "allowAnonymous": "true"},
		{"127.0.0.1:10911", "pod-0:31912"}:       {"brokerIP2": "pod-0", "advertisedHaPort": "31912"},
	} {
		b := load(t, settings)
		if got := [2]string{b.Address(), b.PeerAddress()}; got != want || b.Listener.Port != 10911 || b.PeerListener.Port != 10912 {
			t.Errorf("%v advertises %v, and listens on %d and %d", settings, got, b.Listener.Port, b.PeerListener.Port)
		}
	}
}

func TestTheHTTPPort(t *testing.T) {
	for want, settings := range map[string]Settings{
		"5557": nil,
		"0":    {"listenPort": "0"},
		"9100": {"metricsPromExporterPort": "9100"},
		"9200": {"metricsPromExporterPort": "9100", "httpPort": "9200"},
		"off":  {"metricsPromExporterPort": "9100", "httpPort": "OFF"},
	} {
		b := load(t, settings)
		if got := b.Effective()["httpPort"]; got != want || b.Web.Chosen != (settings["metricsPromExporterPort"] != "") {
			t.Errorf("%v gives %+v", settings, b.Web)
		}
	}
}

func TestEffectiveShowsEverySettingAsItWasGiven(t *testing.T) {
	given := Settings{
		"brokerClusterName": "east", "brokerName": "orders", "namesrvAddr": "a:1;b:2", "brokerGroupAddress": "lb:3",
		"bindAddress": "0.0.0.0", "allowAnonymous": "true", "listenPort": "11", "brokerIP1": "outer", "advertisedPort": "12",
		"brokerId": "2", "brokerRole": "ASYNC_MASTER", "haListenPort": "13", "brokerIP2": "inner", "advertisedHaPort": "14",
		"httpPort": "15", "metricsPromExporterHost": "127.0.0.1", "consoleHosts": "console;outer",
		"storePathRootDir": "/data", "storePathCommitLog": "/data/commitlog", "mappedFileSizeCommitLog": "8192", "flushDiskType": "ASYNC_FLUSH",
		"autoCreateTopicEnable": "false", "defaultTopicQueueNums": "16", "maxMessageSize": "17", "lockMaxLiveTime": "18",
		"maxTransferCountOnMessageInMemory": "19", "maxTransferBytesOnMessageInMemory": "20", "defaultMessageRequestMode": "POP",
		"messageDelayLevel": "500ms 5s 90m 3h 2d", "dedupWindow": "21", "fileReservedTime": "30m", "retentionBytes": "22",
		"retentionDiscardsUnread": "true", "retentionSchedule": "30 4 * * *", "diskReserveBytes": "23",
		"transactionTimeOut": "24", "transactionCheckInterval": "25", "transactionCheckMax": "26", "transactionRollbackGrace": "27",
		"aclEnable": "false", "aclFile": "", "tls.server.mode": "permissive", "tls.server.certPath": "/tls/cert", "tls.server.keyPath": "/tls/key",
		"tls.server.need.client.auth": "require", "tls.server.trustCertPath": "/tls/ca",
		"memoryLimitBytes": "268435456", "maxConnections": "28", "maxHeldPulls": "29", "maxTopics": "30", "maxGroups": "31",
		"maxOpenHalves": "32", "maxPendingTimers": "33",
	}
	if b := load(t, given); !maps.Equal(b.Effective(), given) {
		t.Errorf("got %v", b.Effective())
	}
	defaults := load(t, nil)
	if again := load(t, defaults.Effective()); !maps.Equal(again.Effective(), defaults.Effective()) {
		t.Errorf("the defaults %v read back as %v", defaults.Effective(), again.Effective())
	}
}

func TestTheEnvironment(t *testing.T) {
	got := FromEnvironment([]string{
		"ESCROWMQ_brokerName=orders", "ESCROWMQ_brokerNane=a=b", "ESCROWMQ_FLUSH_DISK_TYPE=SYNC_FLUSH", "ESCROWMQ_brokerId=",
		"ESCROWMQ_CPU_PROFILE=cpu.out", "ESCROWMQ_SERVICE_PORT=9876", "ESCROWMQ_=1", "listenPort=1",
		"JAVA_OPT_EXT=-Xmx1g -Duser.home=/opt -Dtls.server.mode=enforcing",
	})
	want := Settings{"brokerName": "orders", "brokerNane": "a=b", "FLUSH_DISK_TYPE": "SYNC_FLUSH", "tls.server.mode": "enforcing"}
	if !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

// TestMain hides the accounts file of whoever runs the tests.
func TestMain(m *testing.M) {
	if err := os.Setenv("HOME", "/nonexistent"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}
