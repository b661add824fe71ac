from sklearn.metrics import roc_auc_score


def auc(positive, negative):
    return roc_auc_score([1] * len(positive) + [0] * len(negative), [*positive, *negative])
