package broker

import (
	"maps"
	"slices"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/protocol"
)

// rule says how a request code is treated.
type rule struct {
	need need
	// handle replies through the request's responder, now or later, or returns the refusal.
	handle func(*Broker, request) error
	// action, if it is set, has it audited. With alsoForClients, that is only when it names an operator.
	action         string
	alsoForClients bool
	// withoutMaster lets a broker that has no master answer from what it knows.
	withoutMaster bool
	// repeatable marks a request that may wait long for its answer, and can be put to the next master.
	repeatable bool
	// whileStopping keeps a request working to the end, since clients send it only once.
	whileStopping bool
	// goNeverReads marks what the stock Go client sends one-way without saying so. Unread
	// replies would turn its close into a reset, which can lose its last offsets.
	goNeverReads bool
	// goMisreadsRefusals marks a request to which the stock Go client takes any answer for success,
	// and then drops a message. Left to time out instead, it keeps it.
	goMisreadsRefusals bool
}

var rules = withTruncatedCodes(map[int32]rule{
	protocol.Send:           {need: inHandler, handle: (*Broker).send},
	protocol.SendV2:         {need: inHandler, handle: (*Broker).send},
	protocol.SendBatch:      {need: inHandler, handle: (*Broker).send},
	protocol.SendReply:      {need: inHandler, handle: (*Broker).sendReply, withoutMaster: true},
	protocol.SendReplyV2:    {need: inHandler, handle: (*Broker).sendReply, withoutMaster: true},
	protocol.Recall:         {need: onTopic(auth.Publish), handle: (*Broker).recall},
	protocol.EndTransaction: {need: inHandler, handle: (*Broker).endTransaction, whileStopping: true, goNeverReads: true, action: "decide a transaction", alsoForClients: true},

	protocol.Publish:     {need: inHandler, handle: (*Broker).publish},
	protocol.EnsureTopic: {need: onTopic(auth.Publish), handle: (*Broker).ensureTopicForSends},
	protocol.Decide:      {need: inHandler, handle: (*Broker).decideMany, whileStopping: true},
	protocol.Settle:      {need: inHandler, handle: (*Broker).settle, whileStopping: true},

	protocol.Pull:         {need: asReaderOrTool, handle: (*Broker).pull, withoutMaster: true, repeatable: true},
	protocol.LitePull:     {need: asReaderOrTool, handle: (*Broker).pull, withoutMaster: true, repeatable: true},
	protocol.ReadOffset:   {need: asReader, handle: (*Broker).readOffset, withoutMaster: true, whileStopping: true},
	protocol.WriteOffset:  {need: asReader, handle: (*Broker).writeOffset, withoutMaster: true, whileStopping: true, goNeverReads: true},
	protocol.SendBack:     {need: onGroup("group"), handle: (*Broker).sendBack, whileStopping: true, goMisreadsRefusals: true},
	protocol.LockQueues:   {need: inHandler, handle: (*Broker).lockQueues},
	protocol.UnlockQueues: {need: inHandler, handle: (*Broker).unlockQueues, whileStopping: true},

	protocol.Pop:             {need: asReader, handle: (*Broker).pop, repeatable: true},
	protocol.Ack:             {need: asReader, handle: (*Broker).ack, whileStopping: true},
	protocol.AckBatch:        {need: inHandler, handle: (*Broker).ackBatch, whileStopping: true},
	protocol.ChangeInvisible: {need: asReader, handle: (*Broker).changeInvisible, whileStopping: true},

	protocol.Heartbeat:    {need: inHandler, handle: (*Broker).heartbeat, withoutMaster: true},
	protocol.Unregister:   {need: anyAccount, handle: (*Broker).unregister, withoutMaster: true, whileStopping: true},
	protocol.GroupMembers: {need: onGroup("consumerGroup"), handle: (*Broker).groupMembers, withoutMaster: true, whileStopping: true},
	protocol.Assignment:   {need: inHandler, handle: (*Broker).assign},
	protocol.CheckFilter:  {need: anyAccount, handle: (*Broker).checkFilter, withoutMaster: true},

	protocol.MinOffset:      {need: onTopic(auth.AnyRight), handle: (*Broker).minOffset, withoutMaster: true},
	protocol.MaxOffset:      {need: onTopic(auth.AnyRight), handle: (*Broker).maxOffset, withoutMaster: true},
	protocol.OffsetByTime:   {need: onTopic(auth.AnyRight), handle: (*Broker).offsetByTime, withoutMaster: true},
	protocol.OldestTime:     {need: onTopic(auth.AnyRight), handle: (*Broker).oldestTime, withoutMaster: true},
	protocol.FindByKey:      {need: onTopic(auth.Subscribe), handle: (*Broker).findByKey, withoutMaster: true, repeatable: true},
	protocol.FindByPosition: {need: inHandler, handle: (*Broker).findByPosition, withoutMaster: true, repeatable: true},

	protocol.UpdateTopic:    {need: admin, handle: (*Broker).updateTopic, action: "save a topic"},
	protocol.DeleteTopic:    {need: admin, handle: (*Broker).deleteTopic, action: "delete a topic"},
	protocol.SetTopicExpiry: {need: admin, handle: (*Broker).setTopicExpiry, action: "set an expiry"},
	protocol.TopicConfig:    {need: admin, handle: (*Broker).topicConfig, withoutMaster: true},
	protocol.TopicConfigs:   {need: admin, handle: (*Broker).topicConfigs, withoutMaster: true},
	protocol.TopicStats:     {need: admin, handle: (*Broker).topicStats, withoutMaster: true},
	protocol.GroupsOfTopic:  {need: admin, handle: (*Broker).groupsOfTopic, withoutMaster: true},
	protocol.CancelTimers:   {need: inHandler, handle: (*Broker).cancelTimers, action: "cancel timers", alsoForClients: true},

	protocol.UpdateGroup:       {need: admin, handle: (*Broker).updateGroup, action: "set up a group"},
	protocol.UpdateGroupConfig: {need: admin, handle: (*Broker).updateGroupConfig, action: "set up a group"},
	protocol.SetConsumeMode:    {need: admin, handle: (*Broker).setConsumeMode, action: "set a consume mode"},
	protocol.ResetOffsets:      {need: admin, handle: (*Broker).resetOffsets, action: "reset a group"},
	protocol.ReleaseGroup:      {need: admin, handle: (*Broker).releaseGroup, action: "release a group"},
	protocol.DeleteGroup:       {need: admin, handle: (*Broker).deleteGroup, action: "delete a group"},
	protocol.GetGroup:          {need: admin, handle: (*Broker).getGroup, withoutMaster: true},
	protocol.GetGroupConfig:    {need: admin, handle: (*Broker).getGroupConfig, withoutMaster: true},
	protocol.GroupConfigs:      {need: admin, handle: (*Broker).groupConfigs, withoutMaster: true},
	protocol.GroupStats:        {need: admin, handle: (*Broker).groupStats, withoutMaster: true},
	protocol.TopicsOfGroup:     {need: admin, handle: (*Broker).topicsOfGroup, withoutMaster: true},

	protocol.ListHalves:        {need: inHandler, handle: (*Broker).listHalves},
	protocol.Recheck:           {need: admin, handle: (*Broker).recheck, action: "recheck"},
	protocol.ListDeadLetters:   {need: admin, handle: (*Broker).listDeadLetters},
	protocol.ReplayDeadLetters: {need: admin, handle: (*Broker).replayDeadLetters, action: "replay dead letters"},
	protocol.PurgeDeadLetters:  {need: admin, handle: (*Broker).purgeDeadLetters, action: "purge dead letters"},

	protocol.ConsumerConnections: {need: admin, handle: (*Broker).consumerConnections, withoutMaster: true},
	protocol.ProducerConnections: {need: admin, handle: (*Broker).producerConnections, withoutMaster: true},
	protocol.RunningInfo:         {need: admin, handle: (*Broker).runningInfo, withoutMaster: true, repeatable: true},
	protocol.ConsumeDirectly:     {need: admin, handle: (*Broker).redeliver, action: "redeliver"},
	protocol.BrokerConfig:        {need: admin, handle: (*Broker).brokerConfig, withoutMaster: true},
	protocol.Traffic:             {need: admin, handle: (*Broker).traffic, withoutMaster: true},
	protocol.RuntimeStats:        {need: admin, handle: (*Broker).runtimeStats, withoutMaster: true},
	protocol.Drain:               {need: admin, handle: (*Broker).drain},

	protocol.FindController: noController,
	protocol.SyncState:      noController,
	protocol.ElectMaster:    noController,

	protocol.GetOverview:  {need: inHandler, handle: (*Broker).getOverview, withoutMaster: true},
	protocol.Trace:        {need: admin, handle: (*Broker).trace, withoutMaster: true, repeatable: true},
	protocol.ListMessages: {need: admin, handle: (*Broker).listMessages, withoutMaster: true, repeatable: true},
	protocol.ListTimers:   {need: admin, handle: (*Broker).listTimers, withoutMaster: true, repeatable: true},
	protocol.Backup:       {need: admin, handle: (*Broker).backup},
})

var noController = rule{need: anyAccount, handle: func(*Broker, request) error { return protocol.ErrNoController }, withoutMaster: true}

// withTruncatedCodes adds each code as it arrives in a binary header, which has only 16 bits for it.
func withTruncatedCodes(rules map[int32]rule) map[int32]rule {
	for code, rule := range maps.Clone(rules) {
		rules[int32(int16(code))] = rule
	}
	return rules
}

// Codes returns the request codes that a broker knows.
func Codes() []int32 {
	return slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Keys(rules)), slices.Collect(maps.Keys(nodeRules)), []int32{protocol.Relay})))
}
