package nodeprops

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// upgradeLabel goes with each [ProofLabel]. It holds the creation time of the Node that was newest
// when the cluster got its first proof. The first release had stopped by then, so it wrote on no later Node.
// Both times are the API server's, and a kubelet can change neither.
const upgradeLabel = ProofLabel + ".since"

// findUpgrade returns the time for upgradeLabel, in Unix seconds, or 0 if it cannot be known.
func findUpgrade(nodes []*corev1.Node, complete bool) int64 {
	var stored, newest int64
	for _, node := range nodes {
		if text, ok := node.Labels[upgradeLabel]; ok {
			if since, _ := strconv.ParseInt(text, 10, 64); since > 0 && (stored == 0 || since < stored) {
				stored = since
			}
		}
		newest = max(newest, node.CreationTimestamp.Unix())
	}
	if stored > 0 || !complete {
		return stored
	}
	return newest
}

// predatesProofs reports whether the first release can have written the Node's annotation.
func (n *nodePlanner) predatesProofs() bool {
	return (n.upgraded == 0 || n.node.CreationTimestamp.Unix() <= n.upgraded) &&
		(n.options.Inherited == nil || n.inherited.Has(n.node.UID))
}

func (n *nodePlanner) noteUpgrade() {
	if n.upgraded > 0 {
		n.labels[upgradeLabel] = strconv.FormatInt(n.upgraded, 10)
	}
}
