package migrator

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/readiness"
	"github.com/daytwo/daytwo/capiimport/internal/record"
	"github.com/daytwo/daytwo/internal/finding"
)

// storedRecord returns the ConfigMap, or an empty one without a name.
func (m Migrator) storedRecord(ctx context.Context) (*corev1.ConfigMap, error) {
	stored, err := m.Client.CoreV1().ConfigMaps(record.WorkloadsNamespace).Get(ctx, record.WorkloadsName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return &corev1.ConfigMap{}, nil
	}
	return stored, err
}

func (m Migrator) readRecord(ctx context.Context, s *capiimport.MigrationSnapshot) error {
	stored, err := m.storedRecord(ctx)
	if err == nil {
		s.Record = stored.Data[record.WorkloadsKey]
	}
	return noteDenial(s, record.WorkloadsUnread, err)
}

// noteReadiness records how ready the workloads on the Nodes are, before a step touches them.
func (r *migration) noteReadiness(ctx context.Context, op capiimport.MigrationOperation, nodes []capiimport.OldNode) error {
	before, partial := r.latest.snapshot.ReadyBefore(r.latest.pool(op.Pool))
	ready, byNode := map[string]int{}, readiness.ByNode(r.latest.snapshot.Pods)
	maps.Copy(ready, before)
	for _, node := range nodes {
		for workload, count := range byNode[node.Name] {
			ready[workload] = max(ready[workload], count)
		}
	}
	return r.editRecord(ctx, op.Step, func(all record.Workloads) { all.Pools[op.Pool] = record.Baseline{Ready: ready, Partial: partial} })
}

func (r *migration) forget(ctx context.Context, op capiimport.MigrationOperation) error {
	return r.editRecord(ctx, op.Step, func(all record.Workloads) { delete(all.Pools, op.Pool) })
}

// editRecord keeps the record in the run if the ConfigMap is denied, and that risk was accepted.
func (r *migration) editRecord(ctx context.Context, step daytwo.Step, edit func(record.Workloads)) error {
	text, err := edited(r.latest.snapshot.Record, edit)
	if err != nil || text == r.latest.snapshot.Record {
		return err
	}
	err = r.waiter().Wait(ctx, step, func(ctx context.Context) ([]string, error) { return nil, r.storeRecord(ctx, edit) })
	switch {
	case err == nil:
		r.unstored = nil
	case apierrors.IsForbidden(err) && r.mayLackRecord():
		r.unstored = &text
	default:
		return fmt.Errorf("%s: %w", record.WorkloadsObject, err)
	}
	return nil
}

func (r *migration) mayLackRecord() bool {
	risk := finding.Risk(capiimport.CodeInputUnknown, record.WorkloadsObject, "", "")
	return slices.ContainsFunc(r.approved.Options.Allow, func(a daytwo.Allowance) bool { return finding.Allows(a, risk) })
}

// checkRecord ends a run that has lost the right to read the record since the plan. Its last
// wait and its removal of the record would otherwise drop out of a fresh plan, as if they were done.
func (r *migration) checkRecord(s capiimport.MigrationSnapshot) error {
	if why := s.Unread[record.WorkloadsUnread]; why != "" && slices.Contains(r.approved.Checked, record.WorkloadsCheck) && !r.mayLackRecord() {
		return fmt.Errorf("%s can no longer be read: %s", record.WorkloadsObject, why)
	}
	return nil
}

// storeRecord writes under the resourceVersion, since other pools' migrations share the ConfigMap.
func (m Migrator) storeRecord(ctx context.Context, edit func(record.Workloads)) error {
	stored, err := m.storedRecord(ctx)
	if err != nil {
		return err
	}
	text, err := edited(stored.Data[record.WorkloadsKey], edit)
	if err != nil || text == stored.Data[record.WorkloadsKey] {
		return err
	}
	data := map[string]string{}
	maps.Copy(data, stored.Data)
	if data[record.WorkloadsKey] = text; text == "" {
		delete(data, record.WorkloadsKey)
	}
	configMaps := m.Client.CoreV1().ConfigMaps(record.WorkloadsNamespace)
	switch stored.Data = data; {
	case stored.Name == "":
		stored.Name = record.WorkloadsName
		_, err = configMaps.Create(ctx, stored, metav1.CreateOptions{})
	case len(data) == 0:
		err = configMaps.Delete(ctx, stored.Name, *metav1.NewRVDeletionPrecondition(stored.ResourceVersion))
	default:
		_, err = configMaps.Update(ctx, stored, metav1.UpdateOptions{})
	}
	if apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) { // another run came between
		return apierrors.NewConflict(corev1.Resource("configmaps"), stored.Name, err)
	}
	return err
}

func edited(text string, edit func(record.Workloads)) (string, error) {
	all, err := record.ReadWorkloads(text)
	if err != nil {
		return "", err
	}
	edit(all)
	return all.Text(), nil
}
