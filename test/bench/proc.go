package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/escrowmq/escrowmq/test/rig"
)

// Lines of /proc/PID/status.
const (
	allResident = "VmRSS"
	// ownResident leaves out mapped files. RocketMQ maps its log, so the rest would charge it
	// for page cache that serves EscrowMQ just the same.
	ownResident = "RssAnon"
)

// cpuTime returns the processor time that the servers have used, in user and kernel mode.
func cpuTime(servers []*rig.Server) (time.Duration, error) {
	const tick = 10 * time.Millisecond // USER_HZ
	// Fields are counted from the end of the command's name, which may hold spaces.
	const userField, kernelField = 11, 12
	ticks, err := sumProc(servers, "stat", ") ", userField, kernelField)
	return time.Duration(ticks) * tick, err
}

// residentBytes returns the servers' memory of one kind.
func residentBytes(servers []*rig.Server, kind string) (int64, error) {
	kib, err := sumProc(servers, "status", kind+":", 0)
	return kib << 10, err
}

// sumProc adds up, over the servers, some of the numbers that follow mark in /proc/PID/file.
func sumProc(servers []*rig.Server, file, mark string, fields ...int) (sum int64, err error) {
	for _, server := range servers {
		path := fmt.Sprintf("/proc/%d/%s", server.Pid(), file)
		text, err := os.ReadFile(path)
		if err != nil {
			return 0, err
		}
		_, rest, _ := strings.Cut(string(text), mark)
		words := strings.Fields(rest)
		for _, field := range fields {
			if field >= len(words) {
				return 0, fmt.Errorf("%s has too little after %q", path, mark)
			}
			n, err := strconv.ParseInt(words[field], 10, 64)
			if err != nil {
				return 0, fmt.Errorf("%s: %w", path, err)
			}
			sum += n
		}
	}
	return sum, nil
}
