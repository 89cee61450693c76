package auth

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// addresses are a white list.
type addresses []func(netip.Addr) bool

func (list addresses) has(address netip.Addr) bool {
	return slices.ContainsFunc(list, func(matches func(netip.Addr) bool) bool { return matches(address.Unmap()) })
}

var listedAddress = regexp.MustCompile(`([^,;{\s]|\{[^}]*\})+`)

// parseAddresses reads addresses and networks, and RocketMQ's forms: *, 10.1.*.*, 10.1.2.1-50 and 10.1.2.{3,4}.
func parseAddresses(texts ...string) (list addresses, err error) {
	for _, text := range listedAddress.FindAllString(strings.Join(texts, ","), -1) {
		if address, err := netip.ParseAddr(text); err == nil {
			list = append(list, func(other netip.Addr) bool { return other == address })
		} else if network, err := netip.ParsePrefix(text); err == nil {
			list = append(list, network.Contains)
		} else if text == "*" {
			list = append(list, func(netip.Addr) bool { return true })
		} else if matches := parseOctets(text); matches != nil {
			list = append(list, matches)
		} else {
			return nil, fmt.Errorf("%q is not an address, a network such as 10.1.0.0/16, or a pattern such as 10.1.2.*", text)
		}
	}
	return list, nil
}

func parseOctets(text string) func(netip.Addr) bool {
	var allowed [4][256]bool
	parts := strings.Split(text, ".")
	if len(parts) != len(allowed) {
		return nil
	}
	for i, part := range parts {
		for choice := range strings.SplitSeq(strings.Trim(strings.Replace(part, "*", "0-255", 1), "{}"), ",") {
			first, last, isRange := strings.Cut(strings.TrimSpace(choice), "-")
			if !isRange {
				last = first
			}
			from, fromErr := strconv.ParseUint(first, 10, 8)
			to, toErr := strconv.ParseUint(last, 10, 8)
			if fromErr != nil || toErr != nil {
				return nil
			}
			for n := from; n <= to; n++ {
				allowed[i][n] = true
			}
		}
	}
	return func(address netip.Addr) bool {
		if !address.Is4() {
			return false
		}
		o := address.As4()
		return allowed[0][o[0]] && allowed[1][o[1]] && allowed[2][o[2]] && allowed[3][o[3]]
	}
}
