package config

import (
	_ "embed"
	"errors"
	"maps"
	"slices"
	"strings"
)

//go:embed tuning.txt
var tuningText string

// tuningKeys tune RocketMQ's internals, or a feature whose switch is in one of the tables here. They include a few
// that RocketMQ never had or has dropped, but that are copied from one broker.conf to the next.
var tuningKeys = strings.Fields(tuningText)

// supersededBy gives, for a key of RocketMQ's that is honoured, the key that comes first if both are set.
var supersededBy = map[string]string{
	"deleteWhen":              "retentionSchedule",
	"mapedFileSizeCommitLog":  "mappedFileSizeCommitLog",
	"metricsPromExporterPort": "httpPort",
}

const (
	byRaft       = "a group elects its own master: remove the key, give the group's brokers one brokerName and the brokerIds 0, 1, 2 and so on"
	listThem     = "remove the key, and list the NameServers in namesrvAddr, by name or address"
	oneFolder    = "the whole store lies in storePathRootDir: remove the key"
	noLightQueue = "there are no light message queues: remove the key, and use ordinary topics"
	alwaysRouted = "clusters and brokers always have routes: remove the key"
	alwaysListed = "topics can always be listed: remove the key"
	alwaysTimed  = "delayed messages are always taken and delivered: remove the key, and use 'escrowmq timer' to cancel them"
	majority     = "a write waits for a majority of the brokers that have joined the group"
)

// refusals are keys that stop the start, unless they ask for what EscrowMQ does anyway.
// To ignore one would put data elsewhere, keep it less safe, or let through what was to be kept out.
var refusals = merged(securityRefusals, table{
	"enableDLegerCommitLog": only(byRaft, "false"),
	"enableControllerMode":  only(byRaft+", and remove brokerRole", "false"),
	"allAckInSyncStateSet":  only(majority+", and not for all: remove the key", "false"),
	"asyncLearner":          only("a group's slaves all vote, or none does: remove the key, and for none give the master brokerRole=ASYNC_MASTER", "false"),
	"duplicationEnable":     only("a group copies its own log: remove the key", "false"),
	"brokerConfigPaths":     only("a process holds one broker: run 'escrowmq broker -c FILE' for each of these files"),

	"fetchNamesrvAddrByAddressServer": only(listThem, "false"),
	"fetchNameSrvAddrByDnsLookup":     only(listThem, "false"),

	"storePathDLedgerCommitLog":   only(oneFolder),
	"readOnlyCommitLogStorePaths": only(oneFolder),
	"messageStorePlugIn":          only("there are no plug-ins or tiered storage, so retention deletes for good: remove the key, and check fileReservedTime"),

	"brokerPermission": only("a broker always reads and writes: remove the key, and use 'escrowmq cluster drain' to keep producers away", "6", "7"),
	"autoCreateSubscriptionGroup": only(
		"a group exists as soon as one of its consumers connects: remove the key, and use 'escrowmq group pause' to stop one", "true"),
	"rejectTransactionMessage":        only("transactional messages are always taken: remove the key", "false"),
	"rejectPullConsumerEnable":        only("pull consumers are always served: remove the key", "false"),
	"litePullMessageEnable":           only("lite pull consumers are always served: remove the key", "true"),
	"startAcceptSendRequestTimeStamp": only("sends are taken from the start: remove the key, and start the broker at that time", "0"),
	"timerWheelEnable":                only(alwaysTimed, "true"),
	"timerStopEnqueue":                only(alwaysTimed, "false"),
	"timerStopDequeue":                only(alwaysTimed, "false"),
	"enableLmq":                       only(noLightQueue, "false"),
	"enableMultiDispatch":             only(noLightQueue, "false"),
	"clusterTopicEnable":              only(alwaysRouted, "true"),
	"brokerTopicEnable":               only(alwaysRouted, "true"),
	"msgTraceTopicName": only(
		"the built-in trace topic has a fixed name: remove the key, and make yours with 'escrowmq topic create'", "RMQ_SYS_TRACE_TOPIC"),

	"orderMessageEnable": only("routes carry no order configuration, which orderly consumers do not need: remove the key", "false"),
	"enableTopicList":    only(alwaysListed, "true"),
	"enableAllTopicList": only(alwaysListed, "true"),
})

const (
	noController = "no controller is needed, since a group elects its own master"
	byReserve    = "a filling disk deletes nothing unread, and sends are refused at diskReserveBytes"
	alwaysTraced = "clients can always trace"
	anySlave     = "any slave may be elected, and 'escrowmq cluster switchover' chooses one"
)

// differences are keys that get a warning each, unless they ask for what EscrowMQ does anyway.
// What it does instead loses no data, and fails no client that worked before.
var differences = table{
	"enableControllerInNamesrv": only(noController, "false"),
	"controllerDLegerPeers":     only(noController),
	"controllerAddr":            only(noController),
	"dLegerPeers":               only("a group's brokers find each other through the NameServers, and talk on haListenPort"),
	"haMasterAddress":           only("slaves find their master through the NameServers"),
	"enableAutoInSyncReplicas":  only("a group never shrinks by itself: if one of a pair is down, promote the other", "false"),
	"enableSlaveActingMaster":   only("a slave of three or more takes over by itself, and one of a pair when it is promoted", "false"),
	"brokerElectionPriority":    only(anySlave),
	"preferredLeaderId":         only(anySlave),
	"syncFromLastFile":          only("a slave that joins copies the whole log", "false"),
	"slaveReadEnable":           only("slaves pass reads on to their master while there is one", "false"),

	"diskMaxUsedSpaceRatio":       only(byReserve),
	"diskSpaceWarningLevelRatio":  only(byReserve),
	"diskSpaceCleanForciblyRatio": only(byReserve),
	"cleanFileForciblyEnable":     only(byReserve, "false"),
	"kvConfigPath":                only("a NameServer stores nothing"),

	"timerMaxDelaySec":                   only("a message can be delayed for up to a year"),
	"transactionCheckMaxTimeInMs":        only("a transaction is asked about until it is decided"),
	"enablePropertyFilter":               only("SQL92 filters are always on", "true"),
	"recallMessageEnable":                only("delayed messages can always be recalled", "true"),
	"traceOn":                            only(alwaysTraced, "true"),
	"traceTopicEnable":                   only(alwaysTraced, "true"),
	"messageIndexEnable":                 only("keys are always indexed", "true"),
	"longPollingEnable":                  only("a pull always waits for a message", "true"),
	"disableConsumeIfConsumerReadSlowly": only("a slow group is never stopped", "false"),
	"serverChannelMaxIdleTimeSeconds":    only("a silent client is disconnected after 120 s", "120"),
	"metricsExporterType":                only("metrics are served to Prometheus on httpPort, and in no other way", "PROM"),
	"notifyConsumerIdsChangedEnable":     only("consumers are always told when their group changes", "true"),
	"serverLoadBalancerEnable":           only("consumers can always leave their assignment to the broker", "true"),
	"enableCompaction":                   only("topics are never compacted", "false"),
	"maxTopicLength":                     only("a topic's name has up to 127 characters", "127"),
}

// only takes a key that sets nothing, and objects to any value but those allowed.
func only(why string, allowed ...string) setting {
	return setting{parse: func(value string) error {
		if !slices.ContainsFunc(allowed, func(a string) bool { return strings.EqualFold(a, value) }) {
			return errors.New(why)
		}
		return nil
	}}
}

func merged(tables ...table) table {
	all := table{}
	for _, t := range tables {
		maps.Copy(all, t)
	}
	return all
}
