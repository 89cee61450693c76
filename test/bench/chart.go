package main

import (
	"fmt"
	"html"
	"math"
	"strings"
)

// chart returns an SVG of each row's rate against RocketMQ's, on a logarithmic scale.
func chart(rows []*row, trials []*trial) string {
	const left, top, step, perDoubling, width = 270, 56, 24, 70, 820
	x := func(times float64) float64 { return left + perDoubling*math.Log2(max(times, 1)) }
	var marks strings.Builder
	y := top
	for _, r := range rows {
		ours, haveOurs := trialOf(escrowMQ, trials).outcomes[r]
		theirs, haveTheirs := trialOf(rocketMQ, trials).outcomes[r]
		if !haveOurs || !haveTheirs || r.isPaced() {
			continue
		}
		end, wanted := x(ours.Rate()/theirs.Rate()), r.targets[rocketMQ].rate
		fmt.Fprintf(&marks, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%.0f" height="16" fill="#2f7d6d"/>`,
			left-10, y+13, html.EscapeString(r.name), left, y, end-left)
		if wanted > 0 {
			fmt.Fprintf(&marks, `<rect x="%.0f" y="%d" width="2" height="20" fill="#c2410c"/>`, x(wanted)-1, y-2)
		}
		fmt.Fprintf(&marks, `<text x="%.0f" y="%d">%s</text>`+"\n", max(end, x(wanted))+8, y+13, ratio(ours.Rate(), theirs.Rate(), 0))
		y += step
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" fill="#1f2933">
<rect width="100%%" height="100%%" fill="white"/>
<text x="16" y="22" font-weight="bold">EscrowMQ's rate as a multiple of Apache RocketMQ's, both syncing</text>
<text x="16" y="40">Logarithmic, from 1x. An orange mark is the target.</text>
%s</svg>
`, width, y+10, &marks)
}
