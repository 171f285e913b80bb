// Package providerid spells the spec.providerID of a cloud's Nodes.
package providerid

// AWS returns that of an EC2 instance.
func AWS(zone, instance string) string { return "aws:///" + zone + "/" + instance }
