// Package embedded tests the SDK and escrowtest beside the stock Go client, whose own data races keep it out of their packages.
package embedded
