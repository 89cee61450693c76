package config

import (
	"cmp"
	"fmt"
	"math"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/retention"
)

// Broker is a broker's settings.
type Broker struct {
	Cluster        string
	Name           string
	Listener       Listener
	AdvertisedHost string
	AdvertisedPort int // 0 for the Listener's
	NameServers    []string
	Web            Web
	Security       Security
	Capacity       Capacity
	Limits         Limits

	ID           int64
	AsyncSlaves  *bool // nil leaves it as the group has it
	PeerListener Listener
	PeerHost     string
	PeerPort     int    // as advertised; 0 for the PeerListener's
	GroupAddress string // stands in front of the whole group, if it is set

	StoreDir     string
	SegmentBytes int64
	AsyncFlush   bool

	AutoCreateTopics bool
	AutoCreateQueues int32 // the most that an auto-created topic gets
	MaxBodyBytes     int
	MaxPullRecords   int
	MaxPullBytes     int

	LeaseTime    time.Duration
	PopByDefault bool

	DelayLevels []time.Duration
	DedupWindow time.Duration

	Retention         retention.Policy
	RetentionSchedule Schedule
	DiskReserveBytes  int64 // 0 for a share of the volume

	CheckAfter    time.Duration
	CheckInterval time.Duration
	MaxChecks     int
	RollbackGrace time.Duration
}

func defaultBroker() Broker {
	return Broker{
		Cluster: "DefaultCluster", Name: "broker-a", Listener: Listener{Port: 10911}, PeerListener: Listener{Port: -1},
		Limits:           defaultLimits(),
		SegmentBytes:     256 << 20,
		AutoCreateTopics: true, AutoCreateQueues: 8,
		MaxBodyBytes: 4 << 20, MaxPullRecords: 32, MaxPullBytes: 256 << 10,
		LeaseTime:   time.Minute,
		DelayLevels: defaultDelayLevels(), DedupWindow: 10 * time.Minute,
		Retention: retention.Policy{MaxAge: 72 * time.Hour}, RetentionSchedule: Schedule{cron.Every(time.Minute), "@every 1m"},
		CheckAfter: 6 * time.Second, CheckInterval: 30 * time.Second, MaxChecks: 15, RollbackGrace: 10 * time.Minute,
	}
}

func (b *Broker) settings() table {
	const (
		// One message and a full pull must fit in a frame together.
		mostBodyBytes, mostPullBytes = 12 << 20, 3 << 20
	)
	segmentBytes := number(&b.SegmentBytes, 4<<10, math.MaxInt32)
	return merged(b.Listener.settings(), b.Web.settings(), b.Security.settings(), b.Capacity.settings(), b.Limits.settings(), table{
		"brokerClusterName":  text(&b.Cluster, checkName),
		"brokerName":         text(&b.Name, checkName),
		"namesrvAddr":        list(&b.NameServers, protocol.ParseNameServers),
		"brokerIP1":          text(&b.AdvertisedHost, checkAdvertisedHost),
		"advertisedPort":     advertisedPort(&b.AdvertisedPort, &b.Listener),
		"brokerGroupAddress": text(&b.GroupAddress, checkHostAndPort),

		"brokerId":          number(&b.ID, 0, math.MaxInt32),
		"brokerRole":        role(&b.AsyncSlaves, &b.ID),
		"haListenPort":      port(&b.PeerListener.Port),
		"brokerIP2":         text(&b.PeerHost, checkAdvertisedHost),
		"advertisedHaPort":  advertisedPort(&b.PeerPort, &b.PeerListener),
		"totalReplicas":     replicaCount(),
		"inSyncReplicas":    replicaCount(),
		"minInSyncReplicas": replicaCount(),

		"storePathRootDir":        text(&b.StoreDir, checkFolder),
		"storePathCommitLog":      {parse: checkFolder, show: b.commitLogDir}, // completeStore holds one against the other.
		"mappedFileSizeCommitLog": segmentBytes,
		"mapedFileSizeCommitLog":  alias(segmentBytes), // as RocketMQ 4.4 spells it
		"flushDiskType":           either(&b.AsyncFlush, "ASYNC_FLUSH", "SYNC_FLUSH"),

		"autoCreateTopicEnable":             boolean(&b.AutoCreateTopics),
		"defaultTopicQueueNums":             number(&b.AutoCreateQueues, 1, protocol.MaxQueues),
		"maxMessageSize":                    number(&b.MaxBodyBytes, 1, mostBodyBytes),
		"maxTransferCountOnMessageInMemory": number(&b.MaxPullRecords, 1, math.MaxInt16),
		"maxTransferBytesOnMessageInMemory": number(&b.MaxPullBytes, 1, mostPullBytes),

		"lockMaxLiveTime":           millis(&b.LeaseTime, 1),
		"defaultMessageRequestMode": either(&b.PopByDefault, protocol.ModePop, protocol.ModePull),

		"messageDelayLevel": durations(&b.DelayLevels),
		"dedupWindow":       millis(&b.DedupWindow, 1),

		"fileReservedTime":        hours(&b.Retention.MaxAge),
		"retentionBytes":          number(&b.Retention.MaxBytes, 0, math.MaxInt64),
		"retentionDiscardsUnread": boolean(&b.Retention.DiscardUnread),
		"deleteWhen":              hoursOfDay(&b.RetentionSchedule),
		"retentionSchedule":       schedule(&b.RetentionSchedule),
		"diskReserveBytes":        number(&b.DiskReserveBytes, 1, math.MaxInt64/4),

		"transactionTimeOut":       millis(&b.CheckAfter, 0),
		"transactionCheckInterval": millis(&b.CheckInterval, 1),
		"transactionCheckMax":      number(&b.MaxChecks, 1, math.MaxInt32),
		"transactionRollbackGrace": millis(&b.RollbackGrace, 0),
	})
}

// LoadBroker returns a broker's settings, and lines for its log. The error names every bad setting.
func LoadBroker(settings Settings) (b Broker, warnings []string, err error) {
	b = defaultBroker()
	v := settings.apply(b.settings())
	b.Listener.isProtected = b.Security.complete(&v)
	b.checkReplicas(settings, &v)
	v.refuse(b.completeStore(settings.get("storePathCommitLog")))
	v.refuse(b.completeHosts())
	b.completePeers()
	b.Web.complete(b.Listener, b.AdvertisedHost)
	v.refuse(b.Listener.check())
	return b, v.warnings, v.err()
}

// Effective returns the settings that are in force, under their keys. An empty value stands for the default.
func (b *Broker) Effective() Settings {
	effective := Settings{}
	for key, s := range b.settings() {
		if s.show != nil {
			effective[key] = s.show()
		}
	}
	return effective
}

// Address returns where clients, and slaves that relay for them, can reach this broker.
func (b *Broker) Address() string {
	return net.JoinHostPort(b.AdvertisedHost, strconv.Itoa(cmp.Or(b.AdvertisedPort, b.Listener.Port)))
}

// PeerAddress returns where the rest of its group can reach this broker.
func (b *Broker) PeerAddress() string {
	return net.JoinHostPort(b.PeerHost, strconv.Itoa(cmp.Or(b.PeerPort, b.PeerListener.Port)))
}

// ClientAddress returns the address that clients are given while this broker is the master.
func (b *Broker) ClientAddress() string { return cmp.Or(b.GroupAddress, b.Address()) }

func (b *Broker) commitLogDir() string { return filepath.Join(b.StoreDir, "commitlog") }

// completeStore gives the store a folder, and objects to a CommitLog that is wanted elsewhere.
func (b *Broker) completeStore(wantedLogDir string) error {
	if b.StoreDir == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return fmt.Errorf("set storePathRootDir, since there is no home folder for the store: %w", err)
		}
		b.StoreDir = filepath.Join(home, ".escrowmq", "store")
	}
	if wantedLogDir != "" && checkFolder(wantedLogDir) == nil && filepath.Clean(wantedLogDir) != b.commitLogDir() {
		return fmt.Errorf("storePathCommitLog=%s: the CommitLog lies in storePathRootDir, and so would be %s: "+
			"remove the key, and set storePathRootDir to a folder on the disk that is to hold it", wantedLogDir, b.commitLogDir())
	}
	return nil
}

// completeHosts derives the listening and the advertised host from each other.
func (b *Broker) completeHosts() (err error) {
	if b.Listener.Host == "" {
		b.Listener.Host = cmp.Or(b.AdvertisedHost, loopback)
		if !isLoopback(b.Listener.Host) {
			b.Listener.Host = "0.0.0.0" // The advertised address may be a NAT's, which cannot be bound.
		}
	}
	if b.AdvertisedHost == "" {
		b.AdvertisedHost = b.Listener.Host
		if isUnspecified(b.Listener.Host) {
			b.AdvertisedHost, err = ownAddress()
		}
	}
	return err
}

// completePeers takes what has not been said about peers from what holds for clients.
func (b *Broker) completePeers() {
	port := b.PeerListener.Port
	if port < 0 {
		port = min(b.Listener.Port, 1) * (b.Listener.Port + 1) // The next port, or any if that is what listenPort says.
	}
	b.PeerListener, b.PeerHost = b.Listener.on(b.Listener.Host, port), cmp.Or(b.PeerHost, b.AdvertisedHost)
}
