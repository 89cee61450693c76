package config

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// wantLines fails unless there is one line for each wanted text, and it has that text.
func wantLines(t *testing.T, lines, want []string) {
	t.Helper()
	if !slices.EqualFunc(lines, want, strings.Contains) {
		t.Errorf("got %q, want %q", lines, want)
	}
}

func TestVerdicts(t *testing.T) {
	for name, c := range map[string]struct {
		file               []string
		warnings, problems []string
	}{
		"tuning takes one line": {
			file:     []string{"useEpollNativeSelector=true", "abortFile=/data/abort", "sendMessageThreadPoolNums=64"},
			warnings: []string{"internals: abortFile sendMessageThreadPoolNums useEpollNativeSelector"},
		},
		"what is done anyway passes": {
			file: []string{
				"autoCreateSubscriptionGroup=TRUE", "brokerPermission=6", "aclEnable=false", "tls.server.mode=disabled", "messageStorePlugIn=",
				"enablePropertyFilter=true", "storePathRootDir=/data/", "storePathCommitLog=/data/commitlog/", "mapedFileSizeCommitLog=1073741824",
			},
		},
		"differences are explained": {
			file:     []string{"timerMaxDelaySec=600", "diskMaxUsedSpaceRatio=80"},
			warnings: []string{"diskReserveBytes", "up to a year"},
		},
		"slips get suggestions": {
			file:     []string{"brokerIp1=localhost", "brokerIP=localhost", "namesrvAdr=localhost:1", "colour=red", "oracleHome=/opt"},
			warnings: []string{"mean brokerIP1?", "mean brokerIP1?", "mean namesrvAddr?", "does not have: colour oracleHome"},
		},
		"vital slips stop the start": {
			file:     []string{"ACL_ENABLE=true", "aclEnabel=true", "enableDLedgerCommitLog=true", "flushDiskType＝SYNC_FLUSH", "storepathrootdir=/data"},
			problems: []string{"mean aclEnable?", "mean aclEnable?", "mean enableDLegerCommitLog?", "mean flushDiskType?", "mean storePathRootDir?"},
		},
		"security is not pretended": {
			file:     []string{"authenticationEnabled=true", "aclFile=/nowhere", "clusterSecret=hunter2", "enableAcl=true", "secretKey=hunter2", "sslEnabled=false", "tls.server.keyPassword=hunter2"},
			warnings: []string{"sslEnabled"},
			problems: []string{"clusterSecret: must", "enableAcl: ", "secretKey: ", "tls.server.keyPassword: ", "accounts are on, but"},
		},
		"every problem at once": {
			file: []string{
				"autoCreateSubscriptionGroup=false", "brokerPermission=4", "listenPort=x", "rejectTransactionMessage=true",
				"storePathRootDir=/data", "storePathCommitLog=/fast/commitlog", "brokerIP1=192.0.2.1",
			},
			problems: []string{"group pause", "cluster drain", "listenPort=x", "always taken", "would be /data/commitlog", "allowAnonymous=true"},
		},
		"Windows paths": {
			file:     []string{`rocketmqHome=C:\users\mq\`, `storePathCommitLog=D:/data/commitlog`, `storePathRootDir=.\store`},
			problems: []string{"no drive letter", `storePathRootDir=.\store: `},
		},
		"DLedger":     {file: []string{"enableDLegerCommitLog=true"}, problems: []string{"brokerIds 0, 1, 2"}},
		"a container": {file: []string{"brokerConfigPaths=/a.conf:/b.conf"}, problems: []string{"escrowmq broker -c FILE"}},
		"a controller": {
			file:     []string{"enableControllerMode=true", "brokerId=-1", "brokerRole=SLAVE"},
			problems: []string{"brokerId=-1", "remove brokerRole", "above 0"},
		},
		"two copies of three":   {file: []string{"totalReplicas=3", "inSyncReplicas=2"}, warnings: []string{"whole group is up"}},
		"three copies of three": {file: []string{"totalReplicas=3", "inSyncReplicas=3"}, problems: []string{"run 5 brokers"}},
		"two copies, unawaited": {file: []string{"brokerRole=ASYNC_MASTER", "minInSyncReplicas=2"}, problems: []string{"brokerRole=SYNC_MASTER"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, warnings, err := LoadBroker(read(t, strings.Join(c.file, "\r\n")))
			var problems []string
			if err != nil {
				problems = strings.Split(err.Error(), "\n")
			}
			wantLines(t, warnings, c.warnings)
			wantLines(t, problems, c.problems)
			if strings.Contains(strings.Join(append(warnings, problems...), ""), "hunter2") {
				t.Error("a secret was shown")
			}
		})
	}
}

func TestANameServersVerdict(t *testing.T) {
	n, warnings, err := LoadNameServer(Settings{
		"listenPort": "9886", "enableControllerInNamesrv": "true", "defaultThreadPoolNums": "4", "brokerName": "orders",
	})
	if err != nil || n.Listener.Port != 9886 {
		t.Errorf("got %v, %v", n, err)
	}
	wantLines(t, warnings, []string{"no controller is needed", "internals: defaultThreadPoolNums", "only a broker has: brokerName"})

	if _, _, err := LoadNameServer(Settings{"tls.enable": "true"}); err == nil {
		t.Error("TLS was asked for in vain")
	}
}

func TestNoKeyIsInTwoTables(t *testing.T) {
	keys := allKeys()
	for i, key := range keys[1:] {
		if key == keys[i] {
			t.Errorf("%s is listed twice", key)
		}
	}
	for _, key := range vitalKeys {
		if !slices.Contains(keys, key) {
			t.Errorf("%s is vital, but no key", key)
		}
	}
}

func TestEveryKeyThatMattersIsDocumented(t *testing.T) {
	doc, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	for key := range merged(new(Broker).settings(), refusals) {
		if !strings.Contains(string(doc), "`"+key+"`") {
			t.Errorf("%s is missing", key)
		}
	}
}
