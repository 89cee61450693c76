package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"
)

// allKeys returns the keys of EscrowMQ and of RocketMQ, sorted.
var allKeys = sync.OnceValue(func() []string {
	keys := slices.Clone(tuningKeys)
	for _, t := range []table{new(Broker).settings(), refusals, differences} {
		keys = slices.AppendSeq(keys, maps.Keys(t))
	}
	slices.Sort(keys)
	return keys
})

// vitalKeys decide who gets in, where data lies and how long it lasts.
var vitalKeys = []string{
	"allowAnonymous", "bindAddress", "metricsPromExporterHost",
	"aclEnable", "aclFile", "authenticationEnabled", "authorizationEnabled", "clusterSecret",
	"brokerName", "brokerId", "brokerRole", "inSyncReplicas", "minInSyncReplicas",
	"storePathRootDir", "storePathCommitLog", "flushDiskType",
	"fileReservedTime", "retentionBytes", "retentionDiscardsUnread",
}

// isVital reports whether a server must not start with a key misspelt.
func isVital(key string) bool { return slices.Contains(vitalKeys, key) || refusals[key].parse != nil }

// A full-width equals sign or colon does not end a key in a properties file, though it was meant to.
var noise = regexp.MustCompile(`[＝：].*|[^a-z0-9]`)

// letters returns a key without its case and punctuation.
func letters(key string) string { return noise.ReplaceAllString(strings.ToLower(key), "") }

// nearestKey returns the key of which a word is likely to be a misspelling, or nothing.
func nearestKey(word string) (nearest string) {
	word = letters(word)
	tooFar := min(len(word)/4, 3) + 1
	for _, key := range allKeys() {
		if distance := levenshtein.ComputeDistance(word, letters(key)); distance < tooFar {
			nearest, tooFar = key, distance
		}
	}
	return nearest
}

// spellsAKey reports whether a word is a key in all but case and punctuation.
func spellsAKey(word string) bool {
	key := nearestKey(word)
	return key != "" && letters(key) == letters(word)
}
