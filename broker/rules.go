package broker

import (
	"maps"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

// rule says how a request code is treated.
type rule struct {
	// handle replies through the request's responder, now or later, or returns the refusal.
	handle func(*Broker, request) error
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
	protocol.Send:           {handle: (*Broker).send},
	protocol.SendV2:         {handle: (*Broker).send},
	protocol.SendBatch:      {handle: (*Broker).send},
	protocol.SendReply:      {handle: (*Broker).sendReply, withoutMaster: true},
	protocol.SendReplyV2:    {handle: (*Broker).sendReply, withoutMaster: true},
	protocol.Recall:         {handle: (*Broker).recall},
	protocol.EndTransaction: {handle: (*Broker).endTransaction, whileStopping: true, goNeverReads: true},

	protocol.Publish:     {handle: (*Broker).publish},
	protocol.EnsureTopic: {handle: (*Broker).ensureTopicForSends},
	protocol.Decide:      {handle: (*Broker).decideMany, whileStopping: true},
	protocol.Settle:      {handle: (*Broker).settle, whileStopping: true},

	protocol.Pull:         {handle: (*Broker).pull, withoutMaster: true, repeatable: true},
	protocol.LitePull:     {handle: (*Broker).pull, withoutMaster: true, repeatable: true},
	protocol.ReadOffset:   {handle: (*Broker).readOffset, withoutMaster: true, whileStopping: true},
	protocol.WriteOffset:  {handle: (*Broker).writeOffset, withoutMaster: true, whileStopping: true, goNeverReads: true},
	protocol.SendBack:     {handle: (*Broker).sendBack, whileStopping: true, goMisreadsRefusals: true},
	protocol.LockQueues:   {handle: (*Broker).lockQueues},
	protocol.UnlockQueues: {handle: (*Broker).unlockQueues, whileStopping: true},

	protocol.Pop:             {handle: (*Broker).pop, repeatable: true},
	protocol.Ack:             {handle: (*Broker).ack, whileStopping: true},
	protocol.AckBatch:        {handle: (*Broker).ackBatch, whileStopping: true},
	protocol.ChangeInvisible: {handle: (*Broker).changeInvisible, whileStopping: true},

	protocol.Heartbeat:    {handle: (*Broker).heartbeat, withoutMaster: true},
	protocol.Unregister:   {handle: (*Broker).unregister, withoutMaster: true, whileStopping: true},
	protocol.GroupMembers: {handle: (*Broker).groupMembers, withoutMaster: true, whileStopping: true},
	protocol.Assignment:   {handle: (*Broker).assign},
	protocol.CheckFilter:  {handle: (*Broker).checkFilter, withoutMaster: true},

	protocol.MinOffset:      {handle: (*Broker).minOffset, withoutMaster: true},
	protocol.MaxOffset:      {handle: (*Broker).maxOffset, withoutMaster: true},
	protocol.OffsetByTime:   {handle: (*Broker).offsetByTime, withoutMaster: true},
	protocol.OldestTime:     {handle: (*Broker).oldestTime, withoutMaster: true},
	protocol.FindByKey:      {handle: (*Broker).findByKey, withoutMaster: true, repeatable: true},
	protocol.FindByPosition: {handle: (*Broker).findByPosition, withoutMaster: true, repeatable: true},

	protocol.UpdateTopic:    {handle: (*Broker).updateTopic},
	protocol.DeleteTopic:    {handle: (*Broker).deleteTopic},
	protocol.SetTopicExpiry: {handle: (*Broker).setTopicExpiry},
	protocol.TopicConfig:    {handle: (*Broker).topicConfig, withoutMaster: true},
	protocol.TopicConfigs:   {handle: (*Broker).topicConfigs, withoutMaster: true},
	protocol.TopicStats:     {handle: (*Broker).topicStats, withoutMaster: true},
	protocol.GroupsOfTopic:  {handle: (*Broker).groupsOfTopic, withoutMaster: true},
	protocol.CancelTimers:   {handle: (*Broker).cancelTimers},

	protocol.UpdateGroup:       {handle: (*Broker).updateGroup},
	protocol.UpdateGroupConfig: {handle: (*Broker).updateGroupConfig},
	protocol.SetConsumeMode:    {handle: (*Broker).setConsumeMode},
	protocol.ResetOffsets:      {handle: (*Broker).resetOffsets},
	protocol.ReleaseGroup:      {handle: (*Broker).releaseGroup},
	protocol.DeleteGroup:       {handle: (*Broker).deleteGroup},
	protocol.GetGroup:          {handle: (*Broker).getGroup, withoutMaster: true},
	protocol.GetGroupConfig:    {handle: (*Broker).getGroupConfig, withoutMaster: true},
	protocol.GroupConfigs:      {handle: (*Broker).groupConfigs, withoutMaster: true},
	protocol.GroupStats:        {handle: (*Broker).groupStats, withoutMaster: true},
	protocol.TopicsOfGroup:     {handle: (*Broker).topicsOfGroup, withoutMaster: true},

	protocol.ListHalves:        {handle: (*Broker).listHalves},
	protocol.Recheck:           {handle: (*Broker).recheck},
	protocol.ListDeadLetters:   {handle: (*Broker).listDeadLetters},
	protocol.ReplayDeadLetters: {handle: (*Broker).replayDeadLetters},
	protocol.PurgeDeadLetters:  {handle: (*Broker).purgeDeadLetters},

	protocol.ConsumerConnections: {handle: (*Broker).consumerConnections, withoutMaster: true},
	protocol.ProducerConnections: {handle: (*Broker).producerConnections, withoutMaster: true},
	protocol.RunningInfo:         {handle: (*Broker).runningInfo, withoutMaster: true, repeatable: true},
	protocol.ConsumeDirectly:     {handle: (*Broker).redeliver},
	protocol.BrokerConfig:        {handle: (*Broker).brokerConfig, withoutMaster: true},
	protocol.Traffic:             {handle: (*Broker).traffic, withoutMaster: true},
	protocol.RuntimeStats:        {handle: (*Broker).runtimeStats, withoutMaster: true},
	protocol.Drain:               {handle: (*Broker).drain},

	protocol.FindController: noController,
	protocol.SyncState:      noController,
	protocol.ElectMaster:    noController,

	protocol.GetOverview:  {handle: (*Broker).getOverview, withoutMaster: true},
	protocol.Trace:        {handle: (*Broker).trace, withoutMaster: true, repeatable: true},
	protocol.ListMessages: {handle: (*Broker).listMessages, withoutMaster: true, repeatable: true},
	protocol.ListTimers:   {handle: (*Broker).listTimers, withoutMaster: true, repeatable: true},
	protocol.Backup:       {handle: (*Broker).backup},
})

var noController = rule{handle: func(*Broker, request) error { return protocol.ErrNoController }, withoutMaster: true}

// withTruncatedCodes adds each code as it arrives in a binary header, which has only 16 bits for it.
func withTruncatedCodes(rules map[int32]rule) map[int32]rule {
	for code, rule := range maps.Clone(rules) {
		rules[int32(int16(code))] = rule
	}
	return rules
}
