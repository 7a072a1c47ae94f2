/**
 * The receipt of one of the job's writes. The WIT describes each field.
 * @param {import("bucle:plugin/run@1.2.0").Write} write
 */
export function receiptOf(write) {
  return {
    number: write.number(),
    step: write.step(),
    method: write.method(),
    url: write.url(),
    operation: write.operation(),
    isForm: write.isForm(),
    carries: write.carries(),
    isPending: write.isPending(),
    status: write.status(),
    outcome: write.outcome(),
    answerKind: write.answerKind(),
    redirect: write.redirect(),
    wrote: write.wrote(),
  };
}
