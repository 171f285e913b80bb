// Package initnode plans changes to the init node of RKE2 and K3s clusters that
// Rancher provisions.
//
// The init node is the etcd machine that every other server is configured to
// join. Rancher shows its choice with the label rke.cattle.io/init-node on the
// machine's plan secret (the mark, in this package's names), and can be told whom to choose
// with the label rke.cattle.io/init-node-machine-id on the Cluster (the pin).
// Its election ignores health, and a pin that is left behind hangs the deletion
// of the pinned machine.
//
// A [Snapshot] comes from a dump or from a file that [EncodeSnapshots] wrote
// ([DecodeSnapshot], [DecodeSnapshots]), from
// objects in hand ([NewSnapshot], or a [Collector] for one at a time) or from the management cluster
// ([github.com/daytwo/daytwo/initnode/mover]). [Diagnose], [Rank] and
// [Predict] judge it, and [PredictTurnover] says what replacing servers sets off.
// [PlanMove], [PlanRepair] and [PlanRetire] plan changes to
// one cluster, and [DiagnoseFleet] and [PlanFleet] serve many. Nothing here does
// I/O. [github.com/daytwo/daytwo/initnode/guard] does the same from a
// controller.
package initnode
