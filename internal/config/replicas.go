package config

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

const (
	syncMaster  = "SYNC_MASTER"
	asyncMaster = "ASYNC_MASTER"
	slave       = "SLAVE"
)

// role takes a master's word on its slaves. A slave has none.
func role(asyncSlaves **bool, id *int64) setting {
	return setting{
		parse: func(value string) error {
			if strings.EqualFold(value, slave) {
				return nil
			}
			*asyncSlaves = new(bool)
			if either(*asyncSlaves, asyncMaster, syncMaster).parse(value) != nil {
				return fmt.Errorf("must be %s, %s or %s", syncMaster, asyncMaster, slave)
			}
			return nil
		},
		show: func() string {
			switch {
			case *asyncSlaves != nil:
				return either(*asyncSlaves, asyncMaster, syncMaster).show()
			case *id == protocol.MasterID:
				return syncMaster
			default:
				return slave
			}
		},
	}
}

// replicaCount takes a number of replicas, which sets nothing. checkReplicas holds it against the others.
func replicaCount() setting { return alias(number(new(int), 1, math.MaxInt16)) }

// checkReplicas objects to a slave that would found a group, and to waiting for more copies than Raft does.
func (b *Broker) checkReplicas(settings Settings, v *verdict) {
	if b.ID == protocol.MasterID && strings.EqualFold(settings.get("brokerRole"), slave) {
		v.refuse(errors.New("brokerRole=SLAVE: a slave needs a brokerId above 0"))
	}
	total, _ := strconv.Atoi(settings.get("totalReplicas"))
	for _, key := range []string{"inSyncReplicas", "minInSyncReplicas"} {
		switch copies, _ := strconv.Atoi(settings.get(key)); {
		case copies <= 1:
		case b.AsyncSlaves != nil && *b.AsyncSlaves:
			v.refuse(fmt.Errorf("%s=%d: an %s waits for no slave: remove the key, or set brokerRole=%s", key, copies, asyncMaster, syncMaster))
		case copies > max(total, copies)/2+1:
			v.refuse(fmt.Errorf("%s=%d: %s: remove the key, or run %d brokers and say so in totalReplicas", key, copies, majority, 2*copies-1))
		default:
			v.warn("%s=%d holds only once the whole group is up: %s", key, copies, majority)
		}
	}
}
