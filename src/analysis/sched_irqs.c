/* The runs of each interrupt, less the time of those that interrupt it in turn. */
#include <stdio.h>

#include "analysis/sched_ledger.h"

enum { MOST_IRQS = 4096, MOST_ENTRIES = 1 << 18 };

static struct irq *create_irq(const struct event *event)
{
    struct irq *irq = NEW(struct irq);
    struct account *account = &irq->account;

    irq->kind = (enum irq_kind)event->irq.kind;
    irq->number = event->irq.number;
    irq->name = copy_bytes(event->length ? event->text : "", event->length);
    *account = (struct account){ .tid = NO_TASK, .pid = NO_TASK, .interrupt = true };
    if (irq->kind == IRQ_HARD)
        snprintf(account->name, sizeof account->name, "irq %d %.30s", (int)irq->number, irq->name);
    else
        snprintf(account->name, sizeof account->name, "%s %.30s",
                 irq->kind == IRQ_SOFT ? "softirq" : "irq", irq->name);
    return irq;
}

static void widen(uint64_t *shortest, uint64_t *longest, uint64_t *count, uint64_t time)
{
    *shortest = (*count)++ ? MIN(*shortest, time) : time;
    *longest = MAX(*longest, time);
}

static void enter(struct sched_irqs *irqs, struct irq_cpu *cpu, const struct event *event)
{
    struct key key = KEY(event->irq.number, event->irq.kind);
    struct irq *irq = map_get(&irqs->irqs, key);

    if (event->irq.kind < 0 || event->irq.kind >= IRQ_KIND_COUNT ||
        (!irq && irqs->irqs.count >= MOST_IRQS))
        return;
    if (!irq)
        map_put(&irqs->irqs, key)->pointer = irq = create_irq(event);
    if (irqs->entries.count >= MOST_ENTRIES)
        map_clear(&irqs->entries);

    struct map_entry *before = map_put(&irqs->entries, KEY((uintptr_t)irq, event->cpu));
    if (before->number)
        widen(&irq->shortest_gap, &irq->longest_gap, &irq->gaps,
              (uint64_t)event->time - before->number);
    before->number = (uint64_t)event->time;
    /* A softirq interrupts no other, so whatever is still open has lost its exit. */
    if (irq->kind == IRQ_SOFT || cpu->depth == DEEPEST_IRQ)
        cpu->depth = 0;
    cpu->stack[cpu->depth].irq = irq;
    cpu->stack[cpu->depth].entered = event->time;
    cpu->stack[cpu->depth++].nested = 0;
}

static int64_t leave(struct irq_cpu *cpu, const struct event *event)
{
    if (!cpu->depth)
        return 0;

    size_t top = --cpu->depth;
    struct irq *irq = cpu->stack[top].irq;
    int64_t whole = event->time - cpu->stack[top].entered;
    uint64_t own = (uint64_t)MAX(whole - cpu->stack[top].nested, 0);

    if (irq->number != event->irq.number || (int64_t)irq->kind != event->irq.kind) {
        cpu->depth = 0;
        return 0;
    }
    widen(&irq->shortest, &irq->longest, &irq->count, own);
    irq->time += own;
    cpu->time += own;
    if (top)
        cpu->stack[top - 1].nested += whole;
    return top ? 0 : whole;
}

int64_t irqs_feed(struct sched_irqs *irqs, const struct event *event)
{
    while (irqs->cpus.count <= (size_t)event->cpu)
        ARRAY_PUSH(&irqs->cpus, (struct irq_cpu){ 0 });

    struct irq_cpu *cpu = &irqs->cpus.items[event->cpu];
    if (event->type == EVENT_IRQ_EXIT)
        return leave(cpu, event);
    if (event->type == EVENT_IRQ_ENTER) {
        enter(irqs, cpu, event);
    } else {
        cpu->depth = 0;
        map_clear(&irqs->entries);
    }
    return 0;
}

struct irq *irqs_current(const struct sched_irqs *irqs, int cpu)
{
    const struct irq_cpu *state = (size_t)cpu < irqs->cpus.count ? &irqs->cpus.items[cpu] : NULL;

    return state && state->depth ? state->stack[state->depth - 1].irq : NULL;
}

void irqs_free(struct sched_irqs *irqs)
{
    MAP_EACH(entry, &irqs->irqs) {
        free(((struct irq *)entry->pointer)->name);
        free(entry->pointer);
    }
    map_free(&irqs->irqs);
    map_free(&irqs->entries);
    ARRAY_FREE(&irqs->cpus);
}
